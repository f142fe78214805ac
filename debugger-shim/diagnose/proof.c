/* A circuit of all-of and any-of gates, each of which stands for something that may yet happen. All begin
 * shut, and a gate opens when its inputs allow. What stays shut cannot happen. */
#include "diagnose/proof.h"

#include "common/triples.h"
#include "diagnose/graph.h"

#define WATCH_TO_SETTLE_NS (500 * MILLISECONDS)
#define CPU_TO_SETTLE_NS (10 * MILLISECONDS)
#define CPU_TO_STEADY_NS MILLISECONDS

enum logic { ALL_OF, ANY_OF };

/* Each rank has a gate for each of these. */
enum deed {
    ACTS, /* it makes another call */
    STIRS, /* it does that, or its library has yet to finish what it can alone */
    DEEDS,
};

struct circuit {
    const struct scene *scene;
    enum rigour rigour;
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

static int gate_of(int rank, enum deed deed)
{
    return rank * DEEDS + (int)deed;
}

static int hub(struct circuit *circuit, const rankset *ranks, enum logic logic, enum deed deed)
{
    int gate = GPOINTER_TO_INT(triples_get(circuit->hubs, (uintptr_t)ranks, logic, deed));
    if (!gate) {
        gate = add_gate(circuit, logic);
        FOR_EACH_RANK (rank, ranks)
            feed(circuit, gate_of(rank, deed), logic, gate);
        triples_set(circuit->hubs, (uintptr_t)ranks, logic, deed, GINT_TO_POINTER(gate));
    }
    return gate;
}

static enum logic logic_of(const struct need *need)
{
    return need->kind == NEED_MEMBERS || need->kind == NEED_LOCK || need->kind == NEED_START ? ALL_OF
                                                                                             : ANY_OF;
}

static int need_gate(struct circuit *circuit, const struct need *need)
{
    if (!need->releasers)
        return circuit->open;
    if (need->outlook == BLOCKED_HARD)
        return hub(circuit, need->releasers, logic_of(need), ACTS);
    return hub(circuit, need->releasers, ANY_OF, STIRS);
}

static bool has_run(const struct thread *thread, uint64_t cpu_ns)
{
    return thread->watched_cpu_ns >= cpu_ns || thread->state == 'S';
}

static bool may_assume(const struct circuit *circuit, const struct rank *rank)
{
    return circuit->rigour == PROVABLE && !rank->progressed;
}

/* Two looks that find the very same call show that the ranks' records describe one moment. */
static bool is_steady(const struct circuit *circuit, const struct rank *rank, const struct wait *wait)
{
    return rank_is_stopped(rank) || may_assume(circuit, rank) ||
           (wait->thread->watched_ns > 0 && has_run(wait->thread, CPU_TO_STEADY_NS));
}

/* The call has had its chance to end alone. */
static bool is_settled(const struct circuit *circuit, const struct rank *rank, const struct wait *wait)
{
    if (wait->thread->state != 'R' && wait->thread->state != 'S')
        return false;
    return may_assume(circuit, rank) ||
           (wait->lasted_ns >= SETTLING_NS && wait->thread->watched_ns >= WATCH_TO_SETTLE_NS &&
            has_run(wait->thread, CPU_TO_SETTLE_NS));
}

/* Every hard need must be met. And a call that has settled is held up by something, though we may not know
 * by which of its needs, so at least one must be able to move. */
static int all_gate(struct circuit *circuit, const struct wait *wait, bool settled)
{
    int gate = add_gate(circuit, ALL_OF), some_moves = add_gate(circuit, ANY_OF);
    bool some_blocked = false;
    FOR_EACH (const struct need, need, wait->needs) {
        int input = need_gate(circuit, need);
        if (need->outlook == BLOCKED_HARD)
            feed(circuit, input, ALL_OF, gate);
        feed(circuit, input, ANY_OF, some_moves);
        some_blocked |= need->outlook >= BLOCKED_SOFT;
    }
    if (settled && some_blocked)
        feed(circuit, some_moves, ALL_OF, gate);
    return gate;
}

static int any_gate(struct circuit *circuit, const struct wait *wait, bool settled)
{
    int gate = add_gate(circuit, ANY_OF);
    FOR_EACH (const struct need, need, wait->needs) {
        bool holds = need->outlook == BLOCKED_HARD || (need->outlook == BLOCKED_SOFT && settled);
        feed(circuit, holds ? need_gate(circuit, need) : circuit->open, ANY_OF, gate);
    }
    return wait->needs->len > 0 ? gate : circuit->open;
}

static void wire_strictly(struct circuit *circuit, int i)
{
    const struct rank *rank = snapshot_rank(circuit->scene->snapshot, i);
    const struct actor *actor = &circuit->scene->actors[i];
    bool just_left = actor->activity == EXITED && !rank->gone_before && circuit->rigour == PROVEN;
    if (actor->freedom != NOT_FREE || just_left)
        feed(circuit, circuit->open, ANY_OF, gate_of(i, ACTS));
    FOR_EACH (const struct wait, wait, actor->waits) {
        bool settled = is_settled(circuit, rank, wait);
        if (!settled)
            feed(circuit, circuit->open, ANY_OF, gate_of(i, STIRS));
        /* Until MPI_Finalize has settled, a callback of the program's may be yet to run. */
        if (!is_steady(circuit, rank, wait) || (wait->mode == ENDS_MPI && !settled))
            feed(circuit, circuit->open, ANY_OF, gate_of(i, ACTS));
        else if (wait->mode != ENDS_MPI)
            feed(circuit, (wait->mode == WAITS_FOR_ALL ? all_gate : any_gate)(circuit, wait, settled), ANY_OF,
                 gate_of(i, ACTS));
    }
    feed(circuit, gate_of(i, ACTS), ANY_OF, gate_of(i, STIRS));
}

static int likely_gate(struct circuit *circuit, const struct wait *wait)
{
    enum logic logic = wait->mode == WAITS_FOR_ALL ? ALL_OF : ANY_OF;
    int gate = add_gate(circuit, logic);
    bool some_blocked = false;
    FOR_EACH (const struct need, need, wait->needs) {
        if (need_is_blocked(need)) {
            feed(circuit, hub(circuit, need->awaited, logic_of(need), ACTS), logic, gate);
            some_blocked = true;
        }
    }
    return some_blocked ? gate : circuit->open;
}

static void wire_likely(struct circuit *circuit, int i)
{
    const struct actor *actor = &circuit->scene->actors[i];
    if (actor->activity == OUTSIDE || actor->activity == UNSEEN ||
        snapshot_rank(circuit->scene->snapshot, i)->progressed)
        feed(circuit, circuit->open, ANY_OF, gate_of(i, ACTS));
    FOR_EACH (const struct wait, wait, actor->waits)
        if (actor->activity == WAITING)
            feed(circuit, likely_gate(circuit, wait), ANY_OF, gate_of(i, ACTS));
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

rankset *proof_stuck_ranks(const struct scene *scene, enum rigour rigour)
{
    SCOPED(graph) *graph = graph_new(0);
    g_autoptr(GArray) shut_inputs = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GHashTable) hubs = triples_new(NULL);
    struct circuit circuit = { scene, rigour, graph, shut_inputs, hubs, 0 };
    for (int gate = 0; gate < scene->size * DEEDS; gate++)
        add_gate(&circuit, ANY_OF);
    circuit.open = add_gate(&circuit, ALL_OF);
    for (int rank = 0; rank < scene->size; rank++)
        (rigour == LIKELY ? wire_likely : wire_strictly)(&circuit, rank);
    open_gates(&circuit);
    rankset *stuck = rankset_new();
    for (int rank = 0; rank < scene->size; rank++)
        if (g_array_index(shut_inputs, int, gate_of(rank, ACTS)) > 0)
            rankset_add(stuck, rank);
    return stuck;
}
