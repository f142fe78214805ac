/* A circuit of all-of and any-of gates, each of which stands for something that may yet happen. All begin
 * shut, and a gate opens when its inputs allow. What stays shut cannot happen. */
#include "diagnose/deadlock.h"

#include "common/hash3.h"
#include "diagnose/graph.h"

/* A thread that has not had this much time to run may not have got as far as checking its arguments. */
#define CPU_TO_STEADY_NS MILLISECONDS

enum logic { ALL_OF, ANY_OF };

/* The first gates are the ranks': each opens if its rank can make another call. */
struct circuit {
    const struct wait_state *state;
    enum proof_level level;
    struct graph *graph;
    GArray *shut_inputs; /* by gate: how many inputs must still open */
    GHashTable *hubs; /* one gate serves all who wait for a set of ranks */
    int open;
};

static int add_gate(struct circuit *circuit, enum logic logic)
{
    int needed = logic == ANY_OF;
    g_array_append_val(circuit->shut_inputs, needed);
    return graph_add_node(circuit->graph);
}

static void feed(struct circuit *circuit, int input, enum logic logic, int gate)
{
    graph_link(circuit->graph, input, gate);
    g_array_index(circuit->shut_inputs, int, gate) += logic == ALL_OF;
}

static int hub(struct circuit *circuit, const rankset *ranks, enum logic logic)
{
    int gate = GPOINTER_TO_INT(hash3_get(circuit->hubs, (uintptr_t)ranks, logic, 0));
    if (!gate) {
        gate = add_gate(circuit, logic);
        FOR_EACH_RANK (rank, ranks)
            feed(circuit, rank, logic, gate);
        hash3_set(circuit->hubs, (uintptr_t)ranks, logic, 0, GINT_TO_POINTER(gate));
    }
    return gate;
}

static enum logic logic_of(const struct dependency *dep)
{
    return dep->kind == DEP_COLLECTIVE || dep->kind == DEP_LOCK || dep->kind == DEP_INIT ? ALL_OF : ANY_OF;
}

/* Two inspections that find the very same call show that the ranks' records describe one moment. */
static bool is_steady(const struct circuit *circuit, const struct rank *rank, const struct thread *thread)
{
    return rank_is_stopped(rank) || (circuit->level == LEVEL_PROVABLE && !rank->progressed) ||
           (thread->observed_ns > 0 && (thread->observed_cpu_ns >= CPU_TO_STEADY_NS || thread->state == 'S'));
}

/* A need that is not proven to be blocked may end at any time, however long it has lasted. */
static int strict_gate(struct circuit *circuit, const struct wait *wait)
{
    enum logic logic = wait->mode == WAITS_FOR_ALL ? ALL_OF : ANY_OF;
    int gate = add_gate(circuit, logic);
    FOR_EACH (const struct dependency, dep, wait->deps)
        feed(circuit, dep->required_ranks ? hub(circuit, dep->required_ranks, logic_of(dep)) : circuit->open,
             logic, gate);
    return wait->deps->len > 0 ? gate : circuit->open;
}

static void wire_strictly(struct circuit *circuit, int i)
{
    const struct rank *rank = snapshot_rank(circuit->state->snapshot, i);
    const struct rank_state *rank_state = &circuit->state->ranks[i];
    /* The launcher may be about to end the job, with a status of its own. */
    bool just_left =
        rank_state->activity == ACTIVITY_EXITED && !rank->gone_before && circuit->level == LEVEL_PROVEN;
    if (rank_state->can_act != CAN_ACT_ONLY_IF_UNBLOCKED || just_left)
        feed(circuit, circuit->open, ANY_OF, i);
    FOR_EACH (const struct wait, wait, rank_state->waits) {
        if (!is_steady(circuit, rank, wait->thread))
            feed(circuit, circuit->open, ANY_OF, i);
        else if (wait->mode != WAITS_IN_FINALIZE)
            feed(circuit, strict_gate(circuit, wait), ANY_OF, i);
    }
}

static bool some_rank_has(const struct wait_state *state, enum record_process_flag flags)
{
    FOR_EACH (const struct rank, rank, state->snapshot->ranks)
        if (rank_process_record(rank) && (rank_process_record(rank)->flags & flags))
            return true;
    return false;
}

bool deadlock_may_be_revoked(const struct wait_state *state)
{
    return some_rank_has(state, PROCESS_MAY_REVOKE | PROCESS_HAS_REVOKED);
}

/* Any rank that can act may revoke a communicator. News of that, or of a rank's death, may be on its way. */
static void wire_revocation(struct circuit *circuit)
{
    const struct wait_state *state = circuit->state;
    int revoked = add_gate(circuit, ANY_OF);
    if (some_rank_has(state, PROCESS_HAS_REVOKED))
        feed(circuit, circuit->open, ANY_OF, revoked);
    for (int rank = 0; rank < state->size; rank++) {
        feed(circuit, state->ranks[rank].activity == ACTIVITY_EXITED ? circuit->open : rank, ANY_OF, revoked);
        feed(circuit, revoked, ANY_OF, rank);
    }
}

static int likely_gate(struct circuit *circuit, const struct wait *wait)
{
    enum logic logic = wait->mode == WAITS_FOR_ALL ? ALL_OF : ANY_OF;
    int gate = add_gate(circuit, logic);
    bool some_blocked = false;
    FOR_EACH (const struct dependency, dep, wait->deps) {
        if (dep_is_blocked(dep)) {
            feed(circuit, hub(circuit, dep->awaited, logic_of(dep)), logic, gate);
            some_blocked = true;
        }
    }
    return some_blocked ? gate : circuit->open;
}

static void wire_likely(struct circuit *circuit, int i)
{
    const struct rank_state *rank_state = &circuit->state->ranks[i];
    if (rank_state->activity == ACTIVITY_OUTSIDE_MPI || rank_state->activity == ACTIVITY_UNREAD ||
        snapshot_rank(circuit->state->snapshot, i)->progressed)
        feed(circuit, circuit->open, ANY_OF, i);
    FOR_EACH (const struct wait, wait, rank_state->waits)
        if (rank_state->activity == ACTIVITY_WAITING)
            feed(circuit, likely_gate(circuit, wait), ANY_OF, i);
}

static void open_gates(struct circuit *circuit)
{
    int *shut_inputs = (int *)circuit->shut_inputs->data;
    g_autoptr(GArray) opened = g_array_new(FALSE, FALSE, sizeof(int));
    for (int gate = 0; gate < graph_size(circuit->graph); gate++)
        if (shut_inputs[gate] == 0)
            g_array_append_val(opened, gate);
    for (guint i = 0; i < opened->len; i++)
        FOR_EACH_NEIGHBOUR (gate, circuit->graph, g_array_index(opened, int, i), FORWARD)
            if (--shut_inputs[gate] == 0)
                g_array_append_val(opened, gate);
}

rankset *deadlock_find_ranks(const struct wait_state *state, enum proof_level level)
{
    SCOPED(graph) *graph = graph_new(0);
    g_autoptr(GArray) shut_inputs = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GHashTable) hubs = hash3_new(NULL);
    struct circuit circuit = { state, level, graph, shut_inputs, hubs, 0 };
    for (int gate = 0; gate < state->size; gate++)
        add_gate(&circuit, ANY_OF);
    circuit.open = add_gate(&circuit, ALL_OF);
    for (int rank = 0; rank < state->size; rank++)
        (level == LEVEL_LIKELY ? wire_likely : wire_strictly)(&circuit, rank);
    if (level != LEVEL_LIKELY && deadlock_may_be_revoked(state))
        wire_revocation(&circuit);
    open_gates(&circuit);
    rankset *stuck = rankset_new();
    for (int rank = 0; rank < state->size; rank++)
        if (g_array_index(shut_inputs, int, rank) > 0)
            rankset_add(stuck, rank);
    return stuck;
}
