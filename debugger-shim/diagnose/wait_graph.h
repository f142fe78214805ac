/* The wait-for graph: who waits for whom, and where the waiting ends. */
#pragma once

#include "diagnose/graph.h"
#include "diagnose/wait_state.h"

/* The first nodes are the ranks. A set that many wait for is one more node, so no part is quadratic.
 * Ranks outside `among` are left out. */
struct graph *blame_graph(const struct scene *scene, const rankset *among);

/* The groups that are awaited or stuck in MPI, and wait for nobody outside themselves. Lone ranks that wait
 * for nobody are put together by their activity. Returns rank sets. */
GPtrArray *blame_origins(const struct scene *scene, const rankset *among);
