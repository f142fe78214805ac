#include "mpir/recorder/handlers/common.h"

#include "mpir/recorder/requests.h"

#include <string.h>

void perform_attach_request(const struct call *call, struct operation *chain, int result)
{
    if (!chain)
        return;
    if (LIKELY(result == MPI_SUCCEEDED)) {
        word handle = abi_handle_at(POINTER(call, new_request), 0);
        if (call_is(call, PERSISTENT))
            chain->persistent = true;
        if ((handle & abi.finished_request_mask) == abi.finished_request)
            chain->row.flags |= OPERATION_DONE;
        if (requests_add(chain, handle))
            return;
        state_set_flag(PROCESS_LOST_TRACK);
    }
    operations_finish(chain, (struct operation_outcome){ .failed = true });
}

void perform_end_with_request(const struct call *call, struct operation *chain, int result)
{
    state_begin_update();
    call_add_to_history(call, chain);
    perform_attach_request(call, chain, result);
    state_end_update();
}

static int perform_with_request(struct call *call, struct operation *chain)
{
    if (!call_is(call, PERSISTENT))
        operations_begin(chain);
    state_end_update();
    int result = call_forward(call, WAIT_NONE);
    perform_end_with_request(call, chain, result);
    return result;
}

void perform_end(const struct call *call, struct operation *chain, struct operation_outcome outcome)
{
    state_begin_update();
    call_add_to_history(call, chain);
    call_count_progress(call);
    operations_finish(chain, outcome);
    state_end_update();
}

static int perform_now(struct call *call, struct operation *chain)
{
    operations_begin(chain);
    operations_await(chain, call->thread);
    state_end_update();
    _Alignas(word) char own_status[MAX_STATUS_BYTES];
    if (HAS(call, status) && WORD(call, status) == abi.status_ignore && operations_need_status(chain))
        WORD(call, status) = (word)own_status;
    int result = call_forward(call, chain ? WAIT_ALL : WAIT_NONE);
    perform_end(call, chain, operations_outcome(chain, result, POINTER(call, status)));
    return result;
}

int perform(struct call *call, struct operation *chain)
{
    return HAS(call, new_request) ? perform_with_request(call, chain) : perform_now(call, chain);
}

uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;
    size_t length = text ? strlen(text) : 0;
#pragma GCC unroll 16 /* the hash of a constant name is then computed at compile time */
    for (size_t i = 0; i < length; i++)
        hash = hash * 131 + (unsigned char)text[i];
    return hash;
}
