#include "diagnose/wait_graph.h"

enum { NO_HUB = -1 };

static int hub_of(struct graph *graph, GHashTable *hubs, const rankset *awaited, const rankset *among)
{
    void *known;
    if (g_hash_table_lookup_extended(hubs, awaited, NULL, &known))
        return GPOINTER_TO_INT(known);
    int hub = NO_HUB;
    FOR_EACH_RANK (rank, awaited) {
        if (rankset_has(among, rank)) {
            hub = hub == NO_HUB ? graph_add_node(graph) : hub;
            graph_link(graph, hub, rank);
        }
    }
    g_hash_table_insert(hubs, (void *)awaited, GINT_TO_POINTER(hub));
    return hub;
}

struct graph *blame_graph(const struct scene *scene, const rankset *among)
{
    struct graph *graph = graph_new(scene->size);
    g_autoptr(GHashTable) hubs = g_hash_table_new(NULL, NULL);
    FOR_EACH_RANK (rank, among) {
        FOR_EACH_NEED (need, &scene->actors[rank]) {
            int hub = need->awaited ? hub_of(graph, hubs, need->awaited, among) : NO_HUB;
            if (hub != NO_HUB)
                graph_link(graph, rank, hub);
        }
    }
    return graph;
}

static bool is_blocked(const struct actor *actor)
{
    FOR_EACH_NEED (need, actor)
        if (need->outlook != UNDER_WAY)
            return true;
    return false;
}

GPtrArray *blame_origins(const struct scene *scene, const rankset *among)
{
    SCOPED(graph) *graph = blame_graph(scene, among);
    g_autoptr(GPtrArray) sinks = graph_sinks(graph);
    GPtrArray *origins = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    rankset *by_activity[UNSEEN + 1] = { 0 }, *blocked_alone = NULL;
    for (guint i = 0; i < sinks->len; i++) {
        GArray *nodes = sinks->pdata[i];
        g_array_sort(nodes, graph_compare_nodes);
        int first = g_array_index(nodes, int, 0);
        const struct actor *actor = &scene->actors[first];
        bool is_awaited = graph_next(graph, first, BACKWARD, &(guint){ 0 }) >= 0;
        if (!rankset_has(among, first) || (!is_awaited && actor->activity != WAITING))
            continue;
        rankset *own = NULL, **origin = &by_activity[actor->activity];
        if (actor->activity == WAITING && is_blocked(actor))
            origin = nodes->len > 1 ? &own : &blocked_alone;
        if (!*origin)
            g_ptr_array_add(origins, *origin = rankset_new());
        FOR_EACH (const int, node, nodes)
            if (*node < scene->size)
                rankset_add(*origin, *node);
    }
    return origins;
}
