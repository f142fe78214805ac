#include "diagnose/diagnose.h"

#include "diagnose/cause_search.h"
#include "diagnose/deadlock.h"
#include "diagnose/first_error.h"
#include "diagnose/long_waits.h"
#include "diagnose/wait_graph.h"

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = { [VERDICT_RUNNING] = "running",
                                         [VERDICT_STALLED] = "stalled",
                                         [VERDICT_DEADLOCK] = "deadlock",
                                         [VERDICT_UNKNOWN] = "unknown" };
    return names[verdict];
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return a->proven != b->proven ? b->proven - a->proven
                                  : cause_specs[a->cause].priority - cause_specs[b->cause].priority;
}

/* Roots are sought in three passes: among the provably stuck ranks, the likely stuck, and all. */
struct passes {
    struct diagnosis *diagnosis;
    rankset *explained; /* the ranks of the roots so far */
    const rankset *searched; /* the last pass's ranks, among which there are no further roots */
    bool some_progress;
    const rankset *seem_stuck; /* a proven fault also blocks ranks whose own waits are not proven */
};

static bool has_waited_long(const struct wait_state *state, const rankset *ranks)
{
    FOR_EACH_RANK (i, ranks) {
        const struct rank *rank = snapshot_rank(state->snapshot, i);
        if (rank_is_core(rank))
            continue;
        if (rank->progressed || !rank_is_recorded(rank) ||
            rank->time < rank_process_record(rank)->progress_time + LONG_WAIT_NS)
            return false;
    }
    return true;
}

enum pass { AMONG_PROVABLE, AMONG_LIKELY, AMONG_ALL };

/* Ranks wait for a moment all the time. Beside progress or a surer finding, only a long wait is reported. */
static bool is_worth_reporting(const struct passes *passes, enum pass pass, const struct finding *finding,
                               bool has_surer)
{
    if (finding->proven || (!passes->some_progress && !has_surer))
        return true;
    /* Any other root of that pass may be waiting for a rank that makes progress. */
    if (pass == AMONG_ALL && passes->some_progress)
        return finding->culprits->len > 0 &&
               passes->diagnosis->state->ranks[rankset_first(finding->culprits)].activity ==
                   ACTIVITY_OUTSIDE_MPI;
    if (pass == AMONG_ALL && finding->cause == CAUSE_RANK_FINALIZED)
        return false;
    return has_waited_long(passes->diagnosis->state, finding->directly_blocked);
}

/* In the last pass, a rank that has left is awaited only by wildcard receives. A live rank could still
 * satisfy those, so the findings about live ranks come first. */
static int compare_live_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    int a_left = cause_has(a->cause, CULPRIT_HAS_LEFT), b_left = cause_has(b->cause, CULPRIT_HAS_LEFT);
    return a_left != b_left ? a_left - b_left : compare_findings(a, b);
}

static bool could_be_proven_by_library(const struct wait_state *state, const struct finding *finding)
{
    FOR_EACH_RANK (rank, finding->directly_blocked)
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
            FOR_EACH (const struct dependency, dep, wait->mpi_deps)
                if (state->ranks[rank].can_act == CAN_ACT_ONLY_IF_UNBLOCKED &&
                    dep->status == BLOCKED_UNPROVEN && dep->awaited &&
                    (dep_is_p2p(dep) || dep->kind == DEP_COLLECTIVE))
                    return true;
    return false;
}

static void run_pass(struct passes *passes, enum pass pass, const rankset *among)
{
    struct diagnosis *diagnosis = passes->diagnosis;
    if (among->len == 0 || (passes->searched && rankset_equal(among, passes->searched)))
        return;
    passes->searched = among;
    g_autoptr(GPtrArray) roots = wait_graph_roots(diagnosis->state, among);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct finding));
    FOR_EACH_PTR (const rankset, root, roots)
        if (!rankset_overlaps(root, passes->explained))
            search_root(diagnosis->state, root, pass == AMONG_PROVABLE ? passes->seem_stuck : among, found);
    FOR_EACH_PTR (const rankset, root, roots)
        rankset_append_all_unsorted(passes->explained, root);
    rankset_normalize(passes->explained);
    FOR_EACH (struct finding, finding, found) {
        finding->proven =
            pass == AMONG_PROVABLE && rankset_overlaps(finding->directly_blocked, diagnosis->deadlocked);
        diagnosis->needs_more_time |= pass == AMONG_PROVABLE && !finding->proven;
    }
    g_array_sort(found, pass == AMONG_ALL ? compare_live_first : compare_findings);
    bool has_surer = diagnosis->findings->len > 0;
    FOR_EACH (struct finding, finding, found) {
        diagnosis->needs_library_queues |=
            pass != AMONG_ALL && !finding->proven && could_be_proven_by_library(diagnosis->state, finding);
        if (is_worth_reporting(passes, pass, finding, has_surer))
            g_array_append_vals(diagnosis->findings, finding, 1);
        else
            finding_clear(finding);
        has_surer |= finding->proven || (pass == AMONG_ALL && finding->cause == CAUSE_OUTSIDE_MPI);
    }
}

/* Fills in `waiting`. To keep this linear, a rank goes only to the first finding that blocks it. */
static void attribute_waiting(const struct diagnosis *diagnosis, const rankset *all_ranks)
{
    if (diagnosis->findings->len == 0)
        return;
    SCOPED(graph) *graph = wait_graph_new(diagnosis->state, all_ranks);
    g_autoptr(GArray) marks = graph_marks_new(graph);
    g_autoptr(rankset) culprits = rankset_new();
    FOR_EACH (const struct finding, finding, diagnosis->findings)
        rankset_append_all_unsorted(culprits, finding->culprits);
    rankset_normalize(culprits);
    FOR_EACH (const struct finding, finding, diagnosis->findings) {
        g_autoptr(GArray) reached = g_array_new(FALSE, FALSE, sizeof(int));
        FOR_EACH_RANK (rank, finding->directly_blocked)
            graph_mark_reachable(graph, rank, BACKWARD, marks, reached);
        g_array_sort(reached, graph_compare_nodes);
        FOR_EACH (const int, node, reached)
            if (*node < diagnosis->state->size && !rankset_has(culprits, *node))
                rankset_add(finding->waiting, *node);
    }
}

static rankset *waiting_among(const struct wait_state *state, const rankset *ranks)
{
    rankset *waiting = rankset_new();
    FOR_EACH_RANK (rank, ranks)
        if (state->ranks[rank].activity == ACTIVITY_WAITING)
            rankset_add(waiting, rank);
    return waiting;
}

/* If all have them, a lack of progress is a fact even when its cause is unknown. */
static bool all_have_progress_counters(const struct snapshot *snapshot)
{
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        if (rank->presence != RANK_GONE &&
            (!rank_is_recorded(rank) || rank_has_flag(rank, PROCESS_LOST_TRACK)))
            return false;
    return snapshot->size_known;
}

struct diagnosis *diagnose(const struct snapshot *snapshot)
{
    struct wait_state *state = wait_state_new(snapshot);
    g_autoptr(rankset) proven = deadlock_find_ranks(state, LEVEL_PROVEN),
                       provable = deadlock_find_ranks(state, LEVEL_PROVABLE),
                       likely = deadlock_find_ranks(state, LEVEL_LIKELY);
    g_autoptr(rankset) all_ranks = rankset_new(), explained = rankset_new();
    rankset_add_range(all_ranks, (struct rank_range){ 0, state->size - 1 });
    struct diagnosis *diagnosis = g_new(struct diagnosis, 1);
    *diagnosis = (struct diagnosis){ .findings = g_array_new(FALSE, FALSE, sizeof(struct finding)),
                                     .deadlocked = waiting_among(state, proven),
                                     .state = state };
    g_array_set_clear_func(diagnosis->findings, finding_clear);

    g_autoptr(rankset) seem_stuck = g_array_copy(likely);
    rankset_add_all(seem_stuck, provable);
    struct passes passes = { diagnosis, explained, NULL, false, seem_stuck };
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        passes.some_progress |= rank->progressed;
    run_pass(&passes, AMONG_PROVABLE, provable);
    /* Deadlocked ranks may also wait for an unproven root, which must not hide the proven one. */
    if (diagnosis->deadlocked->len > 0 &&
        (diagnosis->findings->len == 0 || !g_array_index(diagnosis->findings, struct finding, 0).proven)) {
        g_array_set_size(diagnosis->findings, 0);
        g_array_set_size(explained, 0);
        passes.searched = NULL;
        run_pass(&passes, AMONG_PROVABLE, proven);
    }
    run_pass(&passes, AMONG_LIKELY, likely);
    g_autoptr(rankset) still = passes.some_progress ? long_waits_find(state) : NULL;
    run_pass(&passes, AMONG_ALL, still ?: all_ranks);
    if (diagnosis->findings->len == 0 && !passes.some_progress)
        search_without_root(state, diagnosis->findings);
    if (diagnosis->findings->len > 0) {
        first_error_blame_any(state, all_ranks, &g_array_index(diagnosis->findings, struct finding, 0));
        search_whole_job(state, all_ranks, diagnosis->findings);
    }
    attribute_waiting(diagnosis, all_ranks);

    if (diagnosis->deadlocked->len > 0)
        diagnosis->verdict = VERDICT_DEADLOCK;
    else if (passes.some_progress)
        diagnosis->verdict = VERDICT_RUNNING;
    else if (g_array_index(diagnosis->findings, struct finding, 0).cause == CAUSE_UNREADABLE &&
             !all_have_progress_counters(snapshot))
        diagnosis->verdict = VERDICT_UNKNOWN;
    else
        diagnosis->verdict = VERDICT_STALLED;
    diagnosis->needs_library_queues |= state->needs_library_queues && diagnosis->verdict != VERDICT_RUNNING;
    return diagnosis;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    g_array_unref(diagnosis->findings);
    g_array_unref(diagnosis->deadlocked);
    wait_state_free(diagnosis->state);
    g_free(diagnosis);
}
