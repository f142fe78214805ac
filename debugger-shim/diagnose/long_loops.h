/* Decides which of the loops that the recorder shows are worth reporting. A program whose phases differ can
 * leave a similar record; docs/internals/anomaly-rules.md has the rules. */
#pragma once

#include "common/rankset.h"
#include "snapshot/snapshot.h"

/* Returns the loop in which the rank has stayed for far longer than ever before, or NULL. */
const struct record_loop *long_loop_of_rank(const struct snapshot *snapshot, const struct rank *rank);

static inline const struct record_loop *long_loop_of(const struct snapshot *snapshot, int rank)
{
    return long_loop_of_rank(snapshot, snapshot_rank(snapshot, rank));
}

/* Returns the user's own line of the call if that is known, and else its site. */
const struct location *long_loop_location(const struct snapshot *snapshot,
                                          const struct record_loop_call *call);

/* Returns a new set: the ranks that have one. */
rankset *long_loops_find(const struct snapshot *snapshot);

/* Gives a snapshot the loops of a progress check, which alone reads them. */
void long_loops_copy(const struct snapshot *progress_check, struct snapshot *snapshot);
