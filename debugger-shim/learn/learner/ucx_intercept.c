/* The learner exports these wrappers, so the MPI library calls them instead of UCX's own functions. */
#include "learn/learner/self_memory.h"
#include "learn/learner/ucx.h"

struct ucx_call last_ucx_call;

/* Every argument fits in a word, so one prototype serves both the old calls and the new ones. */
typedef uint64_t ucx_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

static uint64_t handle_of(uint64_t result)
{
    return (int64_t)result > 0 ? result : 0;
}

#define INTERCEPT(name, ...) \
    ucx_function name; \
    uint64_t name(uint64_t a0, uint64_t a1, uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6) \
    { \
        static ucx_function *real; \
        if (!real) \
            real = (ucx_function *)self_symbol(#name); \
        uint64_t result = real(a0, a1, a2, a3, a4, a5, a6); \
        last_ucx_call = (struct ucx_call){ .handle = handle_of(result), __VA_ARGS__ }; \
        return result; \
    }

INTERCEPT(ucp_tag_recv_nb, .worker = a0, .tag = a4, .mask = a5)
INTERCEPT(ucp_tag_recv_nbx, .worker = a0, .tag = a3, .mask = a4)
INTERCEPT(ucp_tag_send_nb, .endpoint = a0, .tag = a4)
INTERCEPT(ucp_tag_send_nbx, .endpoint = a0, .tag = a3)
INTERCEPT(ucp_tag_send_sync_nb, .endpoint = a0, .tag = a4)
INTERCEPT(ucp_tag_send_sync_nbx, .endpoint = a0, .tag = a3)
INTERCEPT(ucp_tag_probe_nb, .worker = a0, .tag = a1, .mask = a2)
