/* The proof of deadlock: finds the ranks that can never make another MPI call.
 * docs/internals/deadlock-proof.md gives the argument. */
#pragma once

#include "diagnose/wait_state.h"

enum proof_level {
    LEVEL_PROVEN,
    LEVEL_PROVABLE, /* it would be proven if a second inspection found the ranks without progress unchanged */
    LEVEL_LIKELY, /* no proof: it takes every wait that seems blocked as blocked, and ignores polls and
                     threads */
};

/* Returns a new set. It includes ranks that have finalized or exited, since those make no call either. */
rankset *deadlock_find_ranks(const struct wait_state *state, enum proof_level level);

/* Whether the program uses fault-tolerant MPI, in which any rank may end another's wait. */
bool deadlock_may_be_revoked(const struct wait_state *state);

/* Returns false if no inspection of this state could prove a deadlock, so that it is not worth stopping the
 * job for one. The snapshot needs only the records of the blocked ranks, without stacks or queues. An unread
 * rank counts as able to act. */
bool deadlock_is_possible(const struct snapshot *snapshot);
