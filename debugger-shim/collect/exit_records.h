/* Reads the final records that exited ranks left with the starter, and attaches them to those ranks. */
#pragma once

#include "collect/rank_cache.h"
#include "snapshot/snapshot.h"

/* The snapshot must be in MPI's order. A world's records are found through a rank of it that still runs
 * here. */
void exit_records_attach(struct snapshot *snapshot, const struct job *job, struct rank_cache *rank_cache);
