/* What a look guarantees about a rank, and the diagnosis and the reports rely on. */
#pragma once

#include "snapshot/snapshot.h"

/* Says what a rank breaks, or gives NULL. Its peers, sites and stacks must be in range already.
 */
const char *validate_rank(const struct rank *rank, int job_size);

/* Returns whether a rank that was read from a process is valid. This also checks the ranges of its fields. */
bool validate_live_rank(const struct rank *rank, int job_size);

/* The members of all groups in which something is pending. A run names any number of them in a few bytes, and
 * a diagnosis takes a step for each. */
uint64_t validate_count_awaited_members(const struct snapshot *snapshot);
