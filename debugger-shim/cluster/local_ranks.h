/* What is done to the ranks on this machine, whether or not the job has others. `ranks` are of struct
 * job_rank. */
#pragma once

#include "collect/collect.h"

/* Whether ranks that were found at `found_us` need not be found anew for a look. */
bool local_ranks_are_current(const GArray *ranks, gint64 found_us, enum collect_depth depth);

/* The path of the learned layout. NULL without an error when no rank has loaded MPI. */
char *local_ranks_learn(const GArray *ranks, struct rank_cache *rank_cache, bool trust, GError **error);

/* Signals the first `count` ranks, and never a later process that has one's pid. Returns why one could not
 * be signalled, which the caller frees; else NULL. */
char *local_ranks_signal(const GArray *ranks, guint count, int number);
