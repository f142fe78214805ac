/* A directed graph of numbered nodes. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>

struct graph;

enum direction { FORWARD, BACKWARD };

struct graph *graph_new(int nodes);
void graph_free(struct graph *graph);
DEFINE_SCOPED(graph)

int graph_add_node(struct graph *graph);
int graph_size(const struct graph *graph);
void graph_link(struct graph *graph, int from, int to);

/* Steps through a node's neighbours. `cursor` starts at 0; the result is -1 at the end. */
int graph_next(const struct graph *graph, int node, enum direction direction, guint *cursor);

#define FOR_EACH_NEIGHBOUR(next, graph, node, direction) \
    for (int next##_cursor = 0, (next); \
         ((next) = graph_next(graph, node, direction, (guint *)&next##_cursor)) >= 0;)

/* One byte for each node, all 0. */
GArray *graph_marks_new(const struct graph *graph);

/* Marks each node that `start` reaches without passing a marked one, and appends it to `found`. */
void graph_mark_reachable(const struct graph *graph, int start, enum direction direction, GArray *marks,
                          GArray *found);

/* The strongly connected components that no edge leaves. Each is a GArray of int. */
GPtrArray *graph_sinks(const struct graph *graph);

/* Compares two nodes, for sorting such an array. */
int graph_compare_nodes(const void *left, const void *right);
