#include "mpir/recorder/habits.h"

#include "mpir/recorder/operations.h"
#include "mpir/recorder/timing.h"

enum { HABITS = 256 };

static struct operation habits[HABITS];

static struct message_arguments habit_arguments(const struct call *call)
{
    return call_message_arguments(call, HAS(call, peer) ? OPERATION_SEND : OPERATION_RECEIVE);
}

/* Calls lie more than 4 bytes apart, so those of one function seldom meet. */
static struct operation *habit_for(const struct call *call)
{
    return &habits[((uint32_t)call->site / 4 + 41 * (uint32_t)habit_arguments(call).peer) % HABITS];
}

struct operation *habits_find(const struct call *call)
{
    struct operation *habit = habit_for(call);
    HIDE_ORIGIN(habit);
    if (UNLIKELY(habit->row.site != call->site) || UNLIKELY(habit->row.call != call->spec->name))
        return NULL;
    if (!HAS(call, comm))
        return habit;
    /* MPI_ANY_TAG is negative, and makes another kind of receive. */
    struct message_arguments arguments = habit_arguments(call);
    bool fits = LIKELY(habit->handles_edition == recorder_state.handles_edition) &&
                LIKELY(habit->arguments.comm == arguments.comm) &&
                LIKELY(habit->arguments.type == arguments.type) &&
                LIKELY(habit->arguments.peer == arguments.peer) && LIKELY(arguments.tag >= 0) &&
                LIKELY((uint32_t)arguments.count <= habit->most_items);
    return fits ? habit : NULL;
}

APART static void copy_message(struct operation *habit, const struct operation *message)
{
    operation_copy_message(habit, message);
    /* An empty message does not tell its type's size, and its type may not be one that MPI knows. */
    int64_t count = message->arguments.count;
    habit->type_bytes = count > 0 ? message->row.bytes / count : 0;
    habit->type_flags = message->row.flags;
    habit->most_items = count > 0 && habit->type_bytes <= INT32_MAX ? INT32_MAX : 0;
}

void habits_learn_message(const struct call *call, const struct operation *message)
{
    copy_message(habit_for(call), message);
}

void habits_learn_wait(const struct call *call)
{
    struct operation *habit = habit_for(call);
    if (habit->row.site == call->site && habit->row.call == call->spec->name)
        return;
    habit->row =
        (mpiwhy_operation_row){ .kind = OPERATION_OPAQUE, .call = call->spec->name, .site = call->site };
    habit->timed_site = timing_site_of(call->spec->name, call->site);
}
