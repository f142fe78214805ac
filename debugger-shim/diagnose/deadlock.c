/* The proof is an AND-OR graph. Each node is an event, such as "rank 3 makes another call" or "this wait
 * ends", that is possible if all, or if any, of its inputs are. We mark what is possible, beginning with the
 * events that need nothing. An event that is never marked cannot happen. */
#include "diagnose/deadlock.h"

#include "common/hash3.h"
#include "diagnose/graph.h"

/* A thread that has run for less than this in a call may still be checking its arguments, and then fail. */
#define MIN_CPU_IN_CALL_NS MILLISECONDS

enum logic { ALL_OF, ANY_OF };

/* Event number i, for each rank i, is that the rank makes another call. */
struct proof {
    const struct wait_state *state;
    enum proof_level level;
    struct graph *graph;
    GArray *missing_inputs; /* of int, by event: how many more inputs must be marked before it is */
    GHashTable *set_events; /* see event_of_ranks() */
    int always; /* an event that needs nothing */
};

static int add_event(struct proof *proof, enum logic logic)
{
    int missing = logic == ANY_OF;
    g_array_append_val(proof->missing_inputs, missing);
    return graph_add_node(proof->graph);
}

static void add_input(struct proof *proof, int event, enum logic logic, int input)
{
    graph_link(proof->graph, input, event);
    g_array_index(proof->missing_inputs, int, event) += logic == ALL_OF;
}

/* The event that the ranks which a dependency needs make their calls. All who need one set share it. */
static int event_of_ranks(struct proof *proof, const struct dependency *dep, const rankset *ranks)
{
    enum logic logic =
        dep->kind == DEP_COLLECTIVE || dep->kind == DEP_LOCK || dep->kind == DEP_INIT ? ALL_OF : ANY_OF;
    int event = GPOINTER_TO_INT(hash3_get(proof->set_events, (uintptr_t)ranks, logic, 0));
    if (!event) {
        event = add_event(proof, logic);
        FOR_EACH_RANK (rank, ranks)
            add_input(proof, event, logic, rank);
        hash3_set(proof->set_events, (uintptr_t)ranks, logic, 0, GINT_TO_POINTER(event));
    }
    return event;
}

/* Ranks are read one after another. Only if two inspections find each in the very same call do their records
 * describe one moment. */
static bool is_in_same_call(const struct proof *proof, const struct rank *rank, const struct thread *thread)
{
    return rank_is_stopped(rank) || (proof->level == LEVEL_PROVABLE && !rank->progressed) ||
           (thread->observed_ns > 0 &&
            (thread->observed_cpu_ns >= MIN_CPU_IN_CALL_NS || thread->state == 'S'));
}

/* The event that a wait ends. A dependency that is not proven to be blocked may complete at any time, however
 * long it has lasted. */
static int event_of_wait(struct proof *proof, const struct wait *wait)
{
    enum logic logic = wait->mode == WAITS_FOR_ALL ? ALL_OF : ANY_OF;
    int event = add_event(proof, logic);
    FOR_EACH (const struct dependency, dep, wait->mpi_deps)
        add_input(proof, event, logic,
                  dep->required_ranks ? event_of_ranks(proof, dep, dep->required_ranks) : proof->always);
    return wait->mpi_deps->len > 0 ? event : proof->always;
}

static void add_rank(struct proof *proof, int i)
{
    const struct rank *rank = snapshot_rank(proof->state->snapshot, i);
    const struct rank_state *rank_state = &proof->state->ranks[i];
    /* After a rank has exited, the launcher may be about to end the job with a status of its own. */
    bool just_exited =
        rank_state->activity == ACTIVITY_GONE && !rank->gone_before && proof->level == LEVEL_PROVEN;
    if (rank_state->can_act != CAN_ACT_ONLY_IF_UNBLOCKED || just_exited)
        add_input(proof, i, ANY_OF, proof->always);
    FOR_EACH (const struct wait, wait, rank_state->waits) {
        if (!is_in_same_call(proof, rank, wait->thread))
            add_input(proof, i, ANY_OF, proof->always);
        else if (wait->mode != WAITS_IN_FINALIZE)
            add_input(proof, i, ANY_OF, event_of_wait(proof, wait));
    }
}

static bool some_rank_has(const struct wait_state *state, enum record_process_flag flags)
{
    FOR_EACH (const struct rank, rank, state->snapshot->ranks)
        if (rank_has_flag(rank, flags))
            return true;
    return false;
}

bool deadlock_may_be_revoked(const struct wait_state *state)
{
    return some_rank_has(state, PROCESS_MAY_REVOKE | PROCESS_HAS_REVOKED);
}

/* Any rank that can act may revoke a communicator, which ends every wait. The news of an earlier revocation,
 * or of a rank's death, may still be on its way. */
static void add_revocation(struct proof *proof)
{
    const struct wait_state *state = proof->state;
    int revoked = add_event(proof, ANY_OF);
    if (some_rank_has(state, PROCESS_HAS_REVOKED))
        add_input(proof, revoked, ANY_OF, proof->always);
    for (int rank = 0; rank < state->size; rank++) {
        add_input(proof, revoked, ANY_OF,
                  state->ranks[rank].activity == ACTIVITY_GONE ? proof->always : rank);
        add_input(proof, rank, ANY_OF, revoked);
    }
}

/* For LEVEL_LIKELY, which goes by whom the dependencies seem to wait for. */
static void add_rank_unproven(struct proof *proof, int i)
{
    const struct rank_state *rank_state = &proof->state->ranks[i];
    if (rank_state->activity == ACTIVITY_OUTSIDE_MPI || rank_state->activity == ACTIVITY_UNREAD ||
        snapshot_rank(proof->state->snapshot, i)->progressed)
        add_input(proof, i, ANY_OF, proof->always);
    if (rank_state->activity != ACTIVITY_WAITING)
        return;
    FOR_EACH (const struct wait, wait, rank_state->waits) {
        enum logic logic = wait->mode == WAITS_FOR_ALL ? ALL_OF : ANY_OF;
        int event = add_event(proof, logic);
        bool some_blocked = false;
        FOR_EACH (const struct dependency, dep, wait->mpi_deps) {
            if (dep_is_blocked(dep)) {
                add_input(proof, event, logic, event_of_ranks(proof, dep, dep->awaited));
                some_blocked = true;
            }
        }
        add_input(proof, i, ANY_OF, some_blocked ? event : proof->always);
    }
}

static void mark_possible_events(struct proof *proof)
{
    int *missing_inputs = (int *)proof->missing_inputs->data;
    g_autoptr(GArray) marked = g_array_new(FALSE, FALSE, sizeof(int));
    for (int event = 0; event < graph_size(proof->graph); event++)
        if (missing_inputs[event] == 0)
            g_array_append_val(marked, event);
    for (guint i = 0; i < marked->len; i++)
        FOR_EACH_NEIGHBOUR (event, proof->graph, g_array_index(marked, int, i), FORWARD)
            if (--missing_inputs[event] == 0)
                g_array_append_val(marked, event);
}

rankset *deadlock_find_ranks(const struct wait_state *state, enum proof_level level)
{
    SCOPED(graph) *graph = graph_new(0);
    g_autoptr(GArray) missing_inputs = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GHashTable) set_events = hash3_new(NULL);
    struct proof proof = { state, level, graph, missing_inputs, set_events, 0 };
    for (int rank = 0; rank < state->size; rank++)
        add_event(&proof, ANY_OF);
    proof.always = add_event(&proof, ALL_OF);
    for (int rank = 0; rank < state->size; rank++)
        (level == LEVEL_LIKELY ? add_rank_unproven : add_rank)(&proof, rank);
    if (level != LEVEL_LIKELY && deadlock_may_be_revoked(state))
        add_revocation(&proof);
    mark_possible_events(&proof);
    rankset *stuck = rankset_new();
    for (int rank = 0; rank < state->size; rank++)
        if (g_array_index(missing_inputs, int, rank) > 0)
            rankset_add(stuck, rank);
    return stuck;
}

/* An unknown dependency counts as stuck. The record of a rank that was not read may be needed to list its
 * communicator's members, or to join two worlds. */
bool deadlock_is_possible(const struct snapshot *snapshot)
{
    SCOPED(wait_state) *state = wait_state_new(snapshot);
    g_autoptr(rankset) stuck = deadlock_find_ranks(state, LEVEL_LIKELY);
    for (int rank = 0; rank < state->size; rank++)
        if (state->ranks[rank].activity == ACTIVITY_WAITING &&
            (rankset_has(stuck, rank) || rank_state_has_unknown_dep(&state->ranks[rank])))
            return true;
    return false;
}
