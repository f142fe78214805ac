#include "mpir/recorder/fastpath/call_cache.h"

#include "mpir/recorder/intercept.h"
#include "mpir/recorder/operations.h"
#include "mpir/recorder/timing.h"

enum { HABITS = 256 };

static struct habit habits[HABITS];

static struct message_arguments habit_arguments(const struct call *call)
{
    return call_message_arguments(call, HAS(call, peer) ? OPERATION_SEND : OPERATION_RECEIVE);
}

/* Calls lie more than 4 bytes apart, so those of one function seldom meet. */
static struct habit *habit_for(const struct call *call)
{
    return &habits[((uint32_t)call->site / 4 + 41 * (uint32_t)habit_arguments(call).peer) % HABITS];
}

static bool is_for_caller(const struct habit *habit, const struct call *call)
{
    return LIKELY(habit->entry == call->entry) && LIKELY(habit->model.row.site == call->site);
}

struct habit *habits_find(const struct call *call)
{
    struct habit *habit = habit_for(call);
    HIDE_ORIGIN(habit);
    if (UNLIKELY(!is_for_caller(habit, call)))
        return NULL;
    if (!HAS(call, comm))
        return habit;
    /* MPI_ANY_TAG is negative, and makes another kind of receive. */
    const struct operation *model = &habit->model;
    struct message_arguments arguments = habit_arguments(call);
    bool fits = LIKELY(model->handles_edition == recorder_state.handles_edition) &&
                LIKELY(model->arguments.comm == arguments.comm) &&
                LIKELY(model->arguments.type == arguments.type) &&
                LIKELY(model->arguments.peer == arguments.peer) && LIKELY(arguments.tag >= 0) &&
                LIKELY((uint32_t)arguments.count <= model->most_items);
    return fits ? habit : NULL;
}

static void finish_learning(struct habit *habit, const struct entry *entry)
{
    habit->entry = entry->direct ? entry : NULL;
    habit->timed_count = &timing_sites[habit->model.timed_site].count;
}

APART static void learn_message(struct habit *habit, const struct entry *entry,
                                const struct operation *message)
{
    struct operation *model = &habit->model;
    operation_copy_message(model, message);
    /* An empty message does not tell its type's size, and its type may not be one that MPI knows. */
    int64_t count = message->arguments.count;
    model->type_bytes = count > 0 ? message->row.bytes / count : 0;
    model->type_flags = message->row.flags;
    model->most_items = count > 0 && model->type_bytes <= INT32_MAX ? INT32_MAX : 0;
    finish_learning(habit, entry);
}

void habits_learn_message(const struct call *call, const struct operation *message)
{
    learn_message(habit_for(call), call->entry, message);
}

void habits_learn_wait(const struct call *call)
{
    struct habit *habit = habit_for(call);
    if (is_for_caller(habit, call))
        return;
    habit->model.row =
        (mpiwhy_operation_row){ .kind = OPERATION_OPAQUE, .call = call->spec->name, .site = call->site };
    habit->model.timed_site = timing_site_of(call->spec->name, call->site);
    finish_learning(habit, call->entry);
}
