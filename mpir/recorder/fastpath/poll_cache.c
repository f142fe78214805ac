#include "mpir/recorder/fastpath/poll_cache.h"

/* A loop often tests one request, and then an array of them. */
struct failed_poll *failed_polls_last(const struct call *call)
{
    static struct failed_poll of_one, of_array;
    return HAS(call, count) ? &of_array : &of_one;
}

static bool is_lone_poll(const struct call *call)
{
    return call_is(call, POLLS) && !call->is_nested && !state_expects_threads();
}

void failed_polls_note(const struct call *call, bool has_requests, bool needs_status)
{
    if (!is_lone_poll(call) || call_request_count(call) > MAX_POLLED_REQUESTS)
        return;
    struct failed_poll *poll = failed_polls_last(call);
    poll->serial = call->thread->row.serial;
    poll->count = call_request_count(call);
    poll->has_requests = has_requests;
    poll->needs_status = needs_status;
    for (int i = 0; i < poll->count; i++)
        poll->handles[i] = call_request_handle(call, i);
}

bool failed_polls_has_same_handles(const struct call *call)
{
    const word *handles = failed_polls_last(call)->handles;
    size_t i = HAS(call, count) ? (uint32_t)INT(call, count) : 1;
    do {
        HIDE_ORIGIN(i);
        if (UNLIKELY(handles[i - 1] != call_request_handle(call, i - 1)))
            return false;
    } while (UNLIKELY(--i));
    return true;
}

struct failed_poll *failed_polls_find(const struct call *call)
{
    struct failed_poll *poll = failed_polls_last(call);
    int count = call_request_count(call);
    if (!is_lone_poll(call) || poll->serial != call->thread->row.serial || poll->count != count)
        return NULL;
    return count == 0 || failed_polls_has_same_handles(call) ? poll : NULL;
}
