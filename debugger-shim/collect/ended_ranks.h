/* Reads what is left of ranks that have ended: their zombies, the processes that they have left behind, and
 * the kernel's count of kills for lack of memory. Each node reads its own, and the results are then added to
 * the job's snapshot. */
#pragma once

#include "mpir/launchers/job_root.h"
#include "snapshot/snapshot.h"

/* The leftovers (pid, rank, world size, whether it is a fork, command and what it holds), the wait status of
 * each zombie, and the count of kills. */
#define ENDED_RANKS_TYPE "(a(iiibayay)ait)"

/* Returns a floating value. `key` is the job's, and may be NULL. */
GVariant *ended_ranks_read(struct job_root root, const char *key);

/* `results` maps the name of a node to its value, in both of these. The first returns whether a node has a
 * leftover, and stores the size of its world, or -1. */
bool ended_ranks_have_leftovers(GHashTable *results, int *world_size_ret);
void ended_ranks_attach(struct snapshot *snapshot, GHashTable *results);
