/* The wait-for graph: who waits for whom, and where the waiting ends. */
#pragma once

#include "diagnose/graph.h"
#include "diagnose/wait_state.h"

/* The first nodes are the ranks. A set that many wait for is one more node, so no part is quadratic.
 * Ranks outside `among` are left out. */
struct graph *wait_graph_new(const struct wait_state *state, const rankset *among);

/* The groups that are awaited or stuck in MPI, and wait for nobody outside themselves. Lone ranks that wait
 * for nobody are put together by their activity. Returns rank sets. */
GPtrArray *wait_graph_roots(const struct wait_state *state, const rankset *among);
