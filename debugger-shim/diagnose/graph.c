#include "diagnose/graph.h"

/* Each edge is in two lists: its tail's and its head's. Edge 0 ends a list. */
struct graph_node {
    guint first[2];
};

struct graph_edge {
    int end[2];
    guint next[2];
};

struct graph {
    GArray *nodes;
    GArray *edges;
};

struct graph *graph_new(int nodes)
{
    struct graph *graph = g_new(struct graph, 1);
    graph->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct graph_node)), nodes);
    graph->edges = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct graph_edge)), 1);
    return graph;
}

void graph_free(struct graph *graph)
{
    g_array_unref(graph->nodes);
    g_array_unref(graph->edges);
    g_free(graph);
}

int graph_size(const struct graph *graph)
{
    return (int)graph->nodes->len;
}

int graph_add_node(struct graph *graph)
{
    g_array_set_size(graph->nodes, graph->nodes->len + 1);
    return graph_size(graph) - 1;
}

void graph_link(struct graph *graph, int from, int to)
{
    guint *leaving = &g_array_index(graph->nodes, struct graph_node, from).first[FORWARD];
    guint *arriving = &g_array_index(graph->nodes, struct graph_node, to).first[BACKWARD];
    struct graph_edge edge = { { [FORWARD] = to, [BACKWARD] = from },
                               { [FORWARD] = *leaving, [BACKWARD] = *arriving } };
    *leaving = *arriving = graph->edges->len;
    g_array_append_val(graph->edges, edge);
}

int graph_next(const struct graph *graph, int node, enum direction direction, guint *cursor)
{
    *cursor = *cursor ? g_array_index(graph->edges, struct graph_edge, *cursor).next[direction]
                      : g_array_index(graph->nodes, struct graph_node, node).first[direction];
    return *cursor ? g_array_index(graph->edges, struct graph_edge, *cursor).end[direction] : -1;
}

GArray *graph_marks_new(const struct graph *graph)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, 1), graph->nodes->len);
}

void graph_mark_reachable(const struct graph *graph, int start, enum direction direction, GArray *marks,
                          GArray *found)
{
    if (marks->data[start])
        return;
    marks->data[start] = 1;
    g_array_append_val(found, start);
    for (guint i = found->len - 1; i < found->len; i++) {
        FOR_EACH_NEIGHBOUR (next, graph, g_array_index(found, int, i), direction) {
            if (!marks->data[next])
                g_array_append_val(found, next);
            marks->data[next] = 1;
        }
    }
}

/* Searches backward from each unvisited node in turn. A node that starts a search cannot reach a node that an
 * earlier search visited, so the last such node lies in a sink. So does each earlier one that reaches no sink
 * found so far. */
GPtrArray *graph_sinks(const struct graph *graph)
{
    g_autoptr(GArray) visited = graph_marks_new(graph), reaches_sink = graph_marks_new(graph),
                      in_sink = graph_marks_new(graph);
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(int)),
                      scratch = g_array_new(FALSE, FALSE, sizeof(int));
    for (int node = graph_size(graph) - 1; node >= 0; node--) {
        if (!visited->data[node])
            g_array_append_val(starts, node);
        graph_mark_reachable(graph, node, BACKWARD, visited, scratch);
    }
    GPtrArray *sinks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = starts->len; i > 0; i--) {
        int start = g_array_index(starts, int, i - 1);
        if (reaches_sink->data[start])
            continue;
        GArray *sink = g_array_new(FALSE, FALSE, sizeof(int));
        graph_mark_reachable(graph, start, FORWARD, in_sink, sink);
        graph_mark_reachable(graph, start, BACKWARD, reaches_sink, scratch);
        g_ptr_array_add(sinks, sink);
    }
    return sinks;
}

int graph_compare_nodes(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}
