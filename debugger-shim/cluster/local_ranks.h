/* Operations on the ranks of this machine, shared by agents and by jobs that have only one node. `ranks` is
 * an array of struct job_rank. */
#pragma once

#include "collect/collect.h"

/* Whether ranks that were found at `found_us` can be inspected without searching for them again. */
bool local_ranks_are_current(const GArray *ranks, gint64 found_us, enum collect_depth depth);

/* Returns the path of the learned layout, or NULL without an error if no rank has loaded MPI. */
char *local_ranks_learn(const GArray *ranks, struct rank_cache *rank_cache, bool trust, GError **error);

/* Signals the first `count` ranks, but never a later process that has reused a pid. */
bool local_ranks_signal(const GArray *ranks, guint count, int number, GError **error);
