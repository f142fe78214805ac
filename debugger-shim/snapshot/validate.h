/* Checks the invariants of a rank that the diagnosis and the reports rely on. */
#pragma once

#include "snapshot/snapshot.h"

/* Returns which invariant the rank breaks, or NULL. Its peers, sites and stacks must already be in range. */
const char *validate_rank(const struct rank *rank, int job_size);

/* Returns whether a rank that was read from a process is valid. This also checks the ranges of its fields. */
bool validate_live_rank(const struct rank *rank, int job_size);

/* Counts the members of all groups that have a pending operation. A file can name any number of members in a
 * few bytes, and the diagnosis does work for each, so the reader limits this count. */
uint64_t validate_count_awaited_members(const struct snapshot *snapshot);
