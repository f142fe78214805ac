#include "diagnose/wait_graph.h"

enum { NO_NODE = -1 };

static int node_of_set(struct graph *graph, GHashTable *set_nodes, const rankset *awaited,
                       const rankset *among)
{
    void *known;
    if (g_hash_table_lookup_extended(set_nodes, awaited, NULL, &known))
        return GPOINTER_TO_INT(known);
    int node = NO_NODE;
    FOR_EACH_RANK (rank, awaited) {
        if (rankset_has(among, rank)) {
            node = node == NO_NODE ? graph_add_node(graph) : node;
            graph_link(graph, node, rank);
        }
    }
    g_hash_table_insert(set_nodes, (void *)awaited, GINT_TO_POINTER(node));
    return node;
}

struct graph *wait_graph_new(const struct wait_state *state, const rankset *among)
{
    struct graph *graph = graph_new(state->size);
    g_autoptr(GHashTable) set_nodes = g_hash_table_new(NULL, NULL);
    FOR_EACH_RANK (rank, among) {
        FOR_EACH_DEP (dep, &state->ranks[rank]) {
            int node = dep->awaited ? node_of_set(graph, set_nodes, dep->awaited, among) : NO_NODE;
            if (node != NO_NODE)
                graph_link(graph, rank, node);
        }
    }
    return graph;
}

static bool is_blocked(const struct rank_state *rank_state)
{
    FOR_EACH_DEP (dep, rank_state)
        if (dep->status != NOT_BLOCKED)
            return true;
    return false;
}

GPtrArray *wait_graph_roots(const struct wait_state *state, const rankset *among)
{
    SCOPED(graph) *graph = wait_graph_new(state, among);
    g_autoptr(GPtrArray) sinks = graph_sinks(graph);
    GPtrArray *roots = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    rankset *by_activity[ACTIVITY_COUNT] = { 0 }, *blocked_alone = NULL;
    FOR_EACH_PTR (GArray, nodes, sinks) {
        g_array_sort(nodes, graph_compare_nodes);
        int first = g_array_index(nodes, int, 0);
        const struct rank_state *rank_state = &state->ranks[first];
        bool is_awaited = graph_next(graph, first, BACKWARD, &(guint){ 0 }) >= 0;
        if (!rankset_has(among, first) || (!is_awaited && rank_state->activity != ACTIVITY_WAITING))
            continue;
        rankset *cycle = NULL, **root = &by_activity[rank_state->activity];
        if (rank_state->activity == ACTIVITY_WAITING && is_blocked(rank_state))
            root = nodes->len > 1 ? &cycle : &blocked_alone;
        if (!*root)
            g_ptr_array_add(roots, *root = rankset_new());
        FOR_EACH (const int, node, nodes)
            if (*node < state->size)
                rankset_add(*root, *node);
    }
    return roots;
}
