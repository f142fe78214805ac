/* The rows that say where the ranks of a running job are. */
#include "diagnose/long_loops.h"
#include "diagnose/threads.h"
#include "report/environment.h"
#include "report/text/evidence_list.h"

enum { SHOWN_LOOP_CALLS = 3 };

/* A loop's last calls are the nearest to the test that should end it. Returns how many are shown. */
static guint shown_loop_calls(const struct snapshot *snapshot, int rank, const struct record_loop_call **ret)
{
    const struct recorder_table *calls = snapshot_rank(snapshot, rank)->queues.record[RECORD_LOOP_CALLS];
    guint count = calls && long_loop_of(snapshot, rank) ? MIN(calls->len, SHOWN_LOOP_CALLS) : 0;
    *ret = count > 0 ? &g_array_index(calls, struct record_loop_call, calls->len - count) : NULL;
    return count;
}

/* Returns NULL for a call that is not known to come from the user's code. */
static const struct call_path *path_of_call(const struct evidence_list *list,
                                            const struct record_loop_call *call)
{
    return call_paths_get(list->fmt->paths, call->path, long_loop_location(list->state->snapshot, call));
}

static bool is_shown_in_loop(const struct evidence_list *list, int rank, const struct call_path *path)
{
    const struct record_loop_call *calls;
    for (guint i = shown_loop_calls(list->state->snapshot, rank, &calls); i-- > 0;)
        if (path_of_call(list, &calls[i]) == path)
            return true;
    return false;
}

/* Returns NULL unless the thread is in MPI, or in a library that calls it. */
static const char *call_on_stack(const struct stack *stack)
{
    const char *written = stack ? stack_library_call(stack).name : NULL;
    return written ?: stack_is_in_mpi(stack) ? stack_mpi_call(stack) ?: "MPI" : NULL;
}

/* Whom a rank waits for changes all the time, so the row names only the call and its line. */
static void add_position(struct evidence_list *list, int rank, const struct thread *thread,
                         const struct wait *wait)
{
    const struct location *location = wait ? wait->location : stack_user_location(thread->stack);
    const char *call = wait ? fmt_call(wait) : call_on_stack(thread->stack);
    struct evidence row = { EVIDENCE_WAITING,
                            .verb = { "was", "were" },
                            .link = call ? "last seen in" : "last seen",
                            .what = call ?: "outside MPI",
                            .location = location,
                            .path = call_paths_get(list->fmt->paths, thread->stack, location) };
    if (row.path ? !is_shown_in_loop(list, rank, row.path) : call && thread->stack)
        rankset_append_unsorted(evidence_list_share(list, row), rank);
}

static void add_positions_of_rank(struct evidence_list *list, int i)
{
    const struct rank *rank = snapshot_rank(list->state->snapshot, i);
    const struct rank_state *rank_state = &list->state->ranks[i];
    const struct thread *thread = rank_state->waits->len == 0 ? threads_most_relevant(rank) : NULL;
    FOR_EACH (const struct wait, wait, rank_state->waits)
        add_position(list, i, wait->thread, wait);
    if (thread)
        add_position(list, i, thread, NULL);
    if (rank->presence == RANK_GONE) {
        struct evidence row = { EVIDENCE_GONE, .verb = { "has", "have" },
                                .what = fmt_ending(list->fmt, rank) };
        rankset_append_unsorted(evidence_list_share(list, row), i);
    }
}

/* Only the first rows may fit, so the ranks that were not seen to make progress come first. */
void evidence_add_positions(struct evidence_list *list, const rankset *left_out)
{
    for (int progressed = false; progressed <= true; progressed++)
        for (int i = 0; i < list->state->size; i++)
            if (snapshot_rank(list->state->snapshot, i)->progressed == progressed &&
                !rankset_has(left_out, i))
                add_positions_of_rank(list, i);
}

static void add_call(struct evidence_list *list, int rank, struct evidence row,
                     const struct record_loop_call *call)
{
    row.kind = EVIDENCE_CALLED;
    row.what = call_on_stack(call->path) ?: call->call;
    row.location = long_loop_location(list->state->snapshot, call);
    row.path = path_of_call(list, call);
    if (row.what && row.path)
        rankset_append_unsorted(evidence_list_share(list, row), rank);
}

void evidence_add_loops(struct evidence_list *list, const rankset *ranks)
{
    const struct evidence inside = { .verb = { "keeps calling", "keep calling" } },
                          after = { .link = "used to leave that loop, and go on to" };
    const struct record_loop_call *calls;
    FOR_EACH_RANK (rank, ranks) {
        for (guint i = 0, count = shown_loop_calls(list->state->snapshot, rank, &calls); i < count; i++)
            add_call(list, rank, inside, &calls[i]);
        add_call(list, rank, after, &long_loop_of(list->state->snapshot, rank)->exit);
    }
}
