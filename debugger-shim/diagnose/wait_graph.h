/* The wait-for graph: who waits for whom, and where the waiting ends. */
#pragma once

#include "diagnose/graph.h"
#include "diagnose/wait_state.h"

/* The first nodes are the ranks. Each set of awaited ranks is one further node, so the graph is not quadratic
 * in size. Ranks that are not in `among` get no edges. */
struct graph *wait_graph_new(const struct wait_state *state, const rankset *among);

/* Returns the roots, as rank sets. A root is a set of ranks that wait for nobody outside it, and that are
 * awaited or are in a wait themselves: a cycle, or all the single ranks that have the same activity. */
GPtrArray *wait_graph_roots(const struct wait_state *state, const rankset *among);
