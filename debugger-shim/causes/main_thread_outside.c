/* A rank's main thread is held up outside MPI, while another of its threads waits in MPI, as a listener
 * always does. The other rules would take that thread's call for the mistake. */
#include "diagnose/cause_search.h"
#include "diagnose/outside_wait.h"
#include "diagnose/threads.h"

static const struct thread *main_thread(const struct wait_state *state, int i)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    return rank_thread(rank, rank->id.pid);
}

static bool only_listens(const struct rank_state *rank_state)
{
    bool listens = false;
    FOR_EACH_DEP (dep, rank_state) {
        if (dep->kind != DEP_RECEIVE || dep->peer != RECORD_ANY)
            return false;
        listens = true;
    }
    return listens;
}

/* A main thread that computes or sleeps may be waiting for the other thread's work. */
static bool is_held_up(const struct wait_state *state, int i)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    const struct rank_state *rank_state = &state->ranks[i];
    const struct thread *thread = main_thread(state, i);
    if (!thread || !thread->stack || rank_state_find_wait(rank_state, thread->tid) ||
        thread != threads_most_relevant(rank) ||
        (rank_state->can_act != CAN_ACT_IN_OTHER_THREAD && rank_state->can_act != CAN_ACT_UNRECORDED &&
         rank_state->can_act != CAN_ACT_AFTER_POLL))
        return false;
    const struct resource *resource = rank_resource(rank, thread);
    if (resource ? resource_has(resource, AWAITS_THREADS) || resource->kind == RESOURCE_SIGNAL
                 : thread->state != 'R')
        return false;
    return (resource && !resource->is_timed) || only_listens(rank_state);
}

/* Adds those of `held_up` for which the rank's own main thread waits, and returns such a dependency. */
static const struct dependency *add_awaited(const struct wait_state *state, int rank, const rankset *held_up,
                                            GHashTable *overlaps, rankset *awaited)
{
    const struct thread *thread = main_thread(state, rank);
    const struct wait *wait = thread ? rank_state_find_wait(&state->ranks[rank], thread->tid) : NULL;
    const struct dependency *example = NULL;
    FOR_EACH (const struct dependency, dep, wait ? wait->deps : NULL) {
        if (!dep_is_blocked(dep))
            continue;
        /* Many dependencies share a set, which is read only once. */
        if (!g_hash_table_contains(overlaps, dep->awaited)) {
            g_autoptr(rankset) common = rankset_new();
            rankset_add_common(common, dep->awaited, held_up);
            rankset_append_all_unsorted(awaited, common);
            g_hash_table_insert(overlaps, (void *)dep->awaited, GINT_TO_POINTER(common->len > 0));
        }
        example = example ?: g_hash_table_lookup(overlaps, dep->awaited) ? dep : NULL;
    }
    return example;
}

void find_main_thread_outside(struct cause_search *search)
{
    g_autoptr(rankset) held_up = rankset_new(), awaited = rankset_new(), waiters = rankset_new();
    FOR_EACH_RANK (rank, search->root)
        if (is_held_up(search->state, rank))
            rankset_add(held_up, rank);
    if (held_up->len == 0)
        return;
    g_autoptr(GHashTable) overlaps = g_hash_table_new(NULL, NULL);
    const struct dependency *example = NULL;
    FOR_EACH_RANK (rank, search->root) {
        const struct dependency *dep = add_awaited(search->state, rank, held_up, overlaps, awaited);
        if (dep)
            rankset_add(waiters, rank);
        example = example ?: dep;
    }
    if (!example)
        return;
    rankset_normalize(awaited);
    struct finding *finding = search_add_finding(search, example);
    rankset_add_all(finding->culprits, awaited);
    rankset_add_all(finding->directly_blocked, waiters);
    if (outside_wait_among(search->state, awaited).reason == REASON_MAY_BE_SLOW)
        finding->blame = BLAME_LIKELY;
}
