#include "mpir/recorder/failed_polls.h"

/* A loop often tests one request, and then an array of them. */
static struct failed_poll *last_like(const struct call *call)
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
    struct failed_poll *poll = last_like(call);
    poll->serial = call->thread->row.serial;
    poll->count = call_request_count(call);
    poll->has_requests = has_requests;
    poll->needs_status = needs_status;
    for (int i = 0; i < poll->count; i++)
        poll->handles[i] = call_request_handle(call, i);
}

struct failed_poll *failed_polls_find(const struct call *call)
{
    struct failed_poll *poll = last_like(call);
    int count = call_request_count(call);
    if (!is_lone_poll(call) || poll->serial != call->thread->row.serial || poll->count != count)
        return NULL;
    for (int i = 0; i < count; i++)
        if (poll->handles[i] != call_request_handle(call, i))
            return NULL;
    return poll;
}
