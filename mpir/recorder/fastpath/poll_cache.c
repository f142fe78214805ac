#include "mpir/recorder/fastpath/poll_cache.h"

/* A loop often tests one request, and then an array of them. */
struct cached_poll *poll_cache_last(const struct call *call)
{
    static struct cached_poll of_one, of_array;
    return HAS(call, count) ? &of_array : &of_one;
}

static bool is_cacheable_poll(const struct call *call)
{
    return call_is(call, POLLS) && !call->is_nested && !state_expects_threads();
}

void poll_cache_store(const struct call *call, bool has_requests, bool needs_status)
{
    if (!is_cacheable_poll(call) || call_request_count(call) > MAX_POLLED_REQUESTS)
        return;
    struct cached_poll *poll = poll_cache_last(call);
    poll->serial = call->thread->row.serial;
    poll->count = call_request_count(call);
    poll->has_requests = has_requests;
    poll->needs_status = needs_status;
    for (int i = 0; i < poll->count; i++)
        poll->handles[i] = call_request_handle(call, i);
}

bool poll_cache_has_same_handles(const struct call *call)
{
    const word *handles = poll_cache_last(call)->handles;
    size_t i = HAS(call, count) ? (uint32_t)INT(call, count) : 1;
    do {
        OPTIMIZER_BARRIER(i);
        if (UNLIKELY(handles[i - 1] != call_request_handle(call, i - 1)))
            return false;
    } while (UNLIKELY(--i));
    return true;
}

struct cached_poll *poll_cache_find(const struct call *call)
{
    struct cached_poll *poll = poll_cache_last(call);
    int count = call_request_count(call);
    if (!is_cacheable_poll(call) || poll->serial != call->thread->row.serial || poll->count != count)
        return NULL;
    return count == 0 || poll_cache_has_same_handles(call) ? poll : NULL;
}
