/* Gives the ranks that have exited the last records that they left with the starter. */
#pragma once

#include "collect/rank_cache.h"
#include "snapshot/snapshot.h"

/* The snapshot is in MPI's order. A world's records are found through one of its ranks that still runs here.
 */
void exit_records_attach(struct snapshot *snapshot, const struct job *job, struct rank_cache *rank_cache);
