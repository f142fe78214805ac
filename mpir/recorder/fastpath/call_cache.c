#include "mpir/recorder/fastpath/call_cache.h"

#include "mpir/recorder/intercept.h"
#include "mpir/recorder/operations.h"
#include "mpir/recorder/timing.h"

enum { CACHE_SLOTS = 256 };

static struct cached_call cache[CACHE_SLOTS];

static struct message_arguments key_arguments(const struct call *call)
{
    return call_message_arguments(call, HAS(call, peer) ? OPERATION_SEND : OPERATION_RECEIVE);
}

/* Call sites lie more than 4 bytes apart, so those of one function seldom collide. */
static struct cached_call *slot_for_call(const struct call *call)
{
    return &cache[((uint32_t)call->site / 4 + 41 * (uint32_t)key_arguments(call).peer) % CACHE_SLOTS];
}

static bool is_for_caller(const struct cached_call *cached, const struct call *call)
{
    return LIKELY(cached->entry == call->entry) && LIKELY(cached->model.row.site == call->site);
}

struct cached_call *call_cache_find(const struct call *call)
{
    struct cached_call *cached = slot_for_call(call);
    OPTIMIZER_BARRIER(cached);
    if (UNLIKELY(!is_for_caller(cached, call)))
        return NULL;
    if (!HAS(call, comm))
        return cached;
    /* MPI_ANY_TAG is negative, and makes another kind of receive. */
    struct message_arguments arguments = key_arguments(call);
    bool fits = LIKELY(cached->handles_generation == recorder_state.handles_generation) &&
                LIKELY(cached->arguments.comm == arguments.comm) &&
                LIKELY(cached->arguments.type == arguments.type) &&
                LIKELY(cached->arguments.peer == arguments.peer) && LIKELY(arguments.tag >= 0) &&
                LIKELY((uint32_t)arguments.count <= cached->max_count);
    return fits ? cached : NULL;
}

static void set_caller(struct cached_call *cached, const struct call *call)
{
    cached->entry = call->entry->direct ? call->entry : NULL;
    cached->timed_site = timing_site_of(call->spec->name, call->site);
    cached->timed_count = &timing_sites[cached->timed_site].count;
}

void call_cache_add_message(const struct call *call, const struct operation *message)
{
    if (state_expects_threads() || !message || !message->context || message->row.bytes < 0 ||
        message->needs_status)
        return;
    struct cached_call *cached = slot_for_call(call);
    cached->model = *message;
    cached->arguments = key_arguments(call);
    cached->handles_generation = recorder_state.handles_generation;
    /* An empty message does not show its type's size, and its type may not even be valid. */
    int64_t count = cached->arguments.count;
    cached->model.type_bytes = count > 0 ? message->row.bytes / count : 0;
    cached->model.type_flags = message->row.flags;
    cached->max_count = count > 0 && cached->model.type_bytes <= INT32_MAX ? INT32_MAX : 0;
    set_caller(cached, call);
}

void call_cache_add_wait(const struct call *call)
{
    struct cached_call *cached = slot_for_call(call);
    if (state_expects_threads() || is_for_caller(cached, call))
        return;
    cached->model.row =
        (mpiwhy_operation_row){ .kind = OPERATION_OPAQUE, .call = call->spec->name, .site = call->site };
    set_caller(cached, call);
}
