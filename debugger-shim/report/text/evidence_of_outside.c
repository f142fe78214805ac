/* The rows that say what a rank's threads outside MPI are doing. */
#include "diagnose/threads.h"
#include "report/resources.h"
#include "report/text/evidence_list.h"
#include "snapshot/idle_threads.h"

/* `mpiwhy stacks` has the rest. */
enum { MAX_OTHER_THREADS = 3 };

/* Such as "busy in its own code", or "asleep in pause" with the system function that the program called. */
static const char *fmt_thread_state(struct evidence_list *list, struct rank_thread at)
{
    const struct rank *rank = snapshot_rank(list->state->snapshot, at.rank);
    const struct thread *thread = at.thread;
    bool is_stopped = rank_is_stopped(rank) && !rank_is_core(rank);
    const char *condition = rank_is_core(rank)     ? ""
                            : is_stopped           ? "stopped "
                            : thread->state == 'R' ? "busy "
                                                   : "asleep ",
               *function = NULL;
    for (size_t i = 0;
         thread->stack && i < thread->stack->depth && thread->stack->frames[i]->owner == OWNER_SYSTEM; i++)
        function = thread->stack->frames[i]->function ?: function;
    if (thread->is_in_io)
        return "busy in I/O";
    if (thread_is_idle_worker(rank, thread))
        return "idle";
    struct outside_wait wait = outside_wait_of_thread(list->state, at);
    const char *callback = stack_has_callback(thread->stack) ? "in a callback from MPI" : NULL;
    if (wait.resource && !is_stopped)
        return fmt_printf(list->fmt, "%s%s%s", callback ?: "", callback ? ", " : "",
                          fmt_resource(list->fmt, &wait, rankset_size(list->finding->culprits) == 1));
    return fmt_printf(list->fmt, "%s%s", condition,
                      callback
                          ?: function && thread->state != 'R' ? fmt_printf(list->fmt, "in %s", function)
                                                              : "in the program's own code");
}

static void add_thread(struct evidence_list *list, struct rank_thread at, bool is_first, const char *link)
{
    /* The frames of a shell say nothing. */
    bool is_wrapper = outside_wait_lacks_program(list->state, list->finding, at.rank);
    const struct location *location = is_wrapper ? NULL : stack_user_location(at.thread->stack);
    struct evidence row = {
        EVIDENCE_OUTSIDE,
        .is_culprit = rankset_has(list->finding->culprits, at.rank),
        .verb = is_first ? (struct verb){ "is", "are" } : (struct verb){ "has", "have" },
        .link = is_wrapper && is_first ? "only a wrapper now," : link,
        .what = fmt_thread_state(list, at),
        .location = location,
        .path = call_paths_get(list->fmt->paths, is_wrapper ? NULL : at.thread->stack, location),
    };
    rankset_append_unsorted(evidence_list_share(list, row), at.rank);
}

/* Beside a thread that waits in MPI, those that merely wait for that thread say nothing. */
static bool is_worth_a_row(const struct wait_state *state, struct rank_thread at)
{
    const struct rank *rank = snapshot_rank(state->snapshot, at.rank);
    const struct rank_state *rank_state = &state->ranks[at.rank];
    const struct resource *resource = rank_resource(rank, at.thread);
    if (rank_state_find_wait(rank_state, at.thread->tid) || !stack_user_location(at.thread->stack) ||
        !thread_runs_program(rank, at.thread) || thread_is_idle_worker(rank, at.thread))
        return false;
    if (rank_state->waits->len == 0 || resource_has(resource, IS_LOCK))
        return true;
    return (rank_state->can_act == CAN_ACT_IN_OTHER_THREAD || rank_state->can_act == CAN_ACT_UNRECORDED) &&
           location_is_user_line(stack_user_location(at.thread->stack)) &&
           !resource_has(resource, IS_OPENMP) && !(resource && resource->kind == RESOURCE_THREAD);
}

/* Threads with the same stack share a row. */
static void add_other_threads(struct evidence_list *list, int i, const struct thread *first)
{
    const struct rank *rank = snapshot_rank(list->state->snapshot, i);
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    const struct resource *awaited = rank_resource(rank, first);
    const struct thread *holder =
        resource_has(awaited, IS_LOCK) ? rank_thread(rank, awaited->holder_tid) : NULL;
    if (holder && holder != first && !rank_state_find_wait(&list->state->ranks[i], holder->tid)) {
        add_thread(list, (struct rank_thread){ i, holder }, false,
                   "another thread, which holds that lock and is");
        g_hash_table_add(shown, (void *)holder->stack);
    }
    if (first)
        g_hash_table_add(shown, (void *)first->stack);
    FOR_EACH (const struct thread, thread, rank->threads)
        if (g_hash_table_size(shown) <= MAX_OTHER_THREADS &&
            is_worth_a_row(list->state, (struct rank_thread){ i, thread }) &&
            g_hash_table_add(shown, (void *)thread->stack))
            add_thread(list, (struct rank_thread){ i, thread }, false, "another thread, which is");
}

void evidence_add_outside(struct evidence_list *list, int i)
{
    const struct rank_state *rank_state = &list->state->ranks[i];
    bool is_culprit = rankset_has(list->finding->culprits, i),
         is_main = is_culprit && list->finding->cause == CAUSE_MAIN_THREAD_OUTSIDE;
    const struct thread *first = rank_state->waits->len == 0 || is_main
                                     ? threads_most_relevant(snapshot_rank(list->state->snapshot, i))
                                     : NULL;
    if (first)
        add_thread(list, (struct rank_thread){ i, first }, true,
                   is_main                                       ? "outside MPI on the main thread,"
                   : rank_state->activity == ACTIVITY_FINALIZING ? "past MPI_Finalize,"
                                                                 : "outside MPI,");
    if (is_culprit)
        add_other_threads(list, i, first);
}

rankset *evidence_with_holders(const struct evidence_list *list, const rankset *ranks)
{
    rankset *all = g_array_copy((rankset *)ranks);
    FOR_EACH_RANK (i, list->finding->culprits)
        FOR_EACH (const struct resource, resource, snapshot_rank(list->state->snapshot, i)->resources)
            if (outside_wait_holder(list->state, resource).thread)
                rankset_append_unsorted(all, resource->holder_rank);
    rankset_normalize(all);
    return all;
}
