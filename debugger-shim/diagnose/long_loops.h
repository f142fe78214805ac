/* Decides which of the loops that the recorder shows are worth telling of. A program whose phases differ can
 * leave a similar record; docs/internals/anomaly-rules.md has the rules. */
#pragma once

#include "common/rankset.h"
#include "snapshot/snapshot.h"

/* Returns the loop in which the rank has stayed for far longer than ever before, or NULL. */
const struct record_loop *long_loop_of(const struct snapshot *snapshot, int rank);

/* Returns a new set: the ranks that have one. */
rankset *long_loops_find(const struct snapshot *snapshot);

/* Gives a snapshot the loops of a progress check, which alone reads them. */
void long_loops_copy(const struct snapshot *progress_check, struct snapshot *snapshot);
