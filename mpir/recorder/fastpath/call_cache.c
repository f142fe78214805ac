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

/* Calls lie more than 4 bytes apart, so those of one function seldom meet. */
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
    const struct operation *model = &cached->model;
    struct message_arguments arguments = key_arguments(call);
    bool fits = LIKELY(model->handles_generation == recorder_state.handles_generation) &&
                LIKELY(model->arguments.comm == arguments.comm) &&
                LIKELY(model->arguments.type == arguments.type) &&
                LIKELY(model->arguments.peer == arguments.peer) && LIKELY(arguments.tag >= 0) &&
                LIKELY((uint32_t)arguments.count <= model->max_count);
    return fits ? cached : NULL;
}

static void finish_adding(struct cached_call *cached, const struct exported_call *entry)
{
    cached->entry = entry->direct ? entry : NULL;
    cached->timed_count = &timing_sites[cached->model.timed_site].count;
}

NOINLINE static void store_message(struct cached_call *cached, const struct exported_call *entry,
                                   const struct operation *message)
{
    struct operation *model = &cached->model;
    operation_copy_message(model, message);
    /* An empty message does not tell its type's size, and its type may not be one that MPI knows. */
    int64_t count = message->arguments.count;
    model->type_bytes = count > 0 ? message->row.bytes / count : 0;
    model->type_flags = message->row.flags;
    model->max_count = count > 0 && model->type_bytes <= INT32_MAX ? INT32_MAX : 0;
    finish_adding(cached, entry);
}

void call_cache_add_message(const struct call *call, const struct operation *message)
{
    store_message(slot_for_call(call), call->entry, message);
}

void call_cache_add_wait(const struct call *call)
{
    struct cached_call *cached = slot_for_call(call);
    if (is_for_caller(cached, call))
        return;
    cached->model.row =
        (mpiwhy_operation_row){ .kind = OPERATION_OPAQUE, .call = call->spec->name, .site = call->site };
    cached->model.timed_site = timing_site_of(call->spec->name, call->site);
    finish_adding(cached, call->entry);
}
