/* The evidence of what ranks are doing now. */
#include "report/text/evidence_builder.h"

#include "diagnose/threads.h"
#include "report/text/wait_classes.h"

static const char *fmt_for_whom(struct formatter *fmt, const struct dependency *dep)
{
    if (!dep_is_blocked(dep))
        return "";
    if (dep->awaited->len > RANKSET_SHOWN_RANGES)
        return fmt_printf(fmt, ", for %zu ranks", rankset_size(dep->awaited));
    return fmt_printf(fmt, ", for %s", fmt_take(fmt, rankset_format(dep->awaited)));
}

/* `comms` stands for the communicator, when there are many. */
static const char *fmt_need(struct formatter *fmt, const struct wait_class *wait_class, const char *comms)
{
    const struct dependency *dep = wait_class->shown;
    const char *call = fmt_call(wait_class->wait);
    bool is_request = dep->call && dep->call != wait_class->wait->call;
    const char *began = is_request ? fmt_printf(fmt, "%s: %s", call, dep->call) : call;
    if (dep_is_p2p(dep))
        return fmt_transfer(fmt, dep, began, wait_class->names_peer, comms);
    if (comms)
        return fmt_printf(fmt, "%s on %s", began, comms);
    switch (dep->kind) {
    case DEP_COLLECTIVE:
        return fmt_printf(fmt, "%s%s%s",
                          dep->call != wait_class->wait->call ? fmt_printf(fmt, "%s: ", call) : "",
                          fmt_collective(fmt, dep), fmt_for_whom(fmt, dep));
    case DEP_LOCK:
    case DEP_EPOCH:
        return fmt_printf(fmt, "%s on %s%s", call, fmt_comm_of_dep(fmt, dep), fmt_for_whom(fmt, dep));
    case DEP_INIT:
        return fmt_printf(fmt, "%s%s", call, fmt_for_whom(fmt, dep));
    default:
        return began;
    }
}

static void add_wait_class(struct evidence_builder *builder, const struct wait_class *wait_class)
{
    struct formatter *fmt = builder->fmt;
    const char *comms =
        wait_class->comms > 1 ? fmt_printf(fmt, "%zu communicators", wait_class->comms) : NULL;
    rankset *makers = builder_makers(builder, wait_class->shown ? wait_class->shown->context : NULL, comms);
    if (makers)
        rankset_append_all_unsorted(makers, wait_class->ranks);
    const char *what = wait_class->shown ? fmt_need(fmt, wait_class, comms) : fmt_call(wait_class->wait);
    if (wait_class->blocked > 1)
        what = fmt_printf(fmt, "%s, and %zu more", what, wait_class->blocked - 1);
    rankset_append_all_unsorted(builder_ranks(builder, wait_class->kind, what, wait_class->wait->location),
                                wait_class->ranks);
}

/* The outermost function of the system's that the program called, such as sleep. */
static const char *fmt_occupation(struct formatter *fmt, const struct rank *rank, const struct thread *thread)
{
    const char *condition = rank_is_core(rank)      ? "dumped"
                            : rank_is_stopped(rank) ? "stopped"
                            : thread->state == 'R'  ? "busy"
                                                    : "asleep",
               *function = NULL;
    for (size_t i = 0;
         thread->stack && i < thread->stack->depth && thread->stack->frames[i]->owner == OWNER_SYSTEM; i++)
        function = thread->stack->frames[i]->function ?: function;
    if (thread->is_in_io)
        return "busy in I/O";
    if (stack_has_callback(thread->stack))
        return fmt_printf(fmt, "%s in a callback from MPI", condition);
    return function && thread->state != 'R' ? fmt_printf(fmt, "%s in %s", condition, function)
                                            : fmt_printf(fmt, "%s in its own code", condition);
}

static bool is_waiting_thread(const struct rank_state *rank_state, const struct thread *thread)
{
    FOR_EACH (const struct wait, wait, rank_state->waits)
        if (wait->thread == thread)
            return true;
    return false;
}

static void add_outside_thread(struct evidence_builder *builder, int i)
{
    const struct rank *rank = snapshot_rank(builder->fmt->state->snapshot, i);
    const struct rank_state *rank_state = &builder->fmt->state->ranks[i];
    const struct thread *thread = threads_most_relevant(rank);
    const struct location *location = stack_user_location(thread->stack);
    const char *what = fmt_occupation(builder->fmt, rank, thread);
    if (rank_state->waits->len == 0)
        builder_add_rank(builder, i, EVIDENCE_OUTSIDE,
                         rank_state->activity == ACTIVITY_FINALIZING
                             ? fmt_printf(builder->fmt, "past MPI_Finalize, %s", what)
                             : what,
                         location);
    else if (location_is_user_line(location) && !is_waiting_thread(rank_state, thread))
        builder_add_rank(builder, i, EVIDENCE_OUTSIDE, fmt_printf(builder->fmt, "another thread, %s", what),
                         location);
}

void evidence_add_states(struct evidence_builder *builder, const rankset *involved)
{
    const struct wait_state *state = builder->fmt->state;
    g_autoptr(GArray) wait_classes = wait_classes_find(state, builder->finding, involved);
    FOR_EACH (const struct wait_class, wait_class, wait_classes)
        add_wait_class(builder, wait_class);
    FOR_EACH_RANK (rank, involved) {
        const struct rank_state *rank_state = &state->ranks[rank];
        if (rank_state->activity == ACTIVITY_EXITED || rank_state->activity == ACTIVITY_UNREAD)
            builder_add_rank(
                builder, rank, rank_state->activity == ACTIVITY_EXITED ? EVIDENCE_GONE : EVIDENCE_UNREAD,
                snapshot_rank(state->snapshot, rank)->unread_reason ?: "running, and its stack was not read",
                NULL);
        else if (rank_state->waits->len == 0 || (rank_state->can_act == CAN_ACT_IN_OTHER_THREAD &&
                                                 rankset_has(builder->finding->culprits, rank)))
            add_outside_thread(builder, rank);
    }
}
