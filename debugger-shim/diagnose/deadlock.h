/* Finds the ranks that can never make another MPI call. docs/internals/deadlock-proof.md gives the argument.
 */
#pragma once

#include "diagnose/wait_state.h"

enum proof_level {
    LEVEL_PROVEN,
    LEVEL_PROVABLE, /* would be proven if a second inspection found the ranks that have not moved the same */
    LEVEL_LIKELY, /* takes every wait at its word, and overlooks polls and other threads */
};

rankset *deadlock_find_ranks(const struct wait_state *state, enum proof_level level);

/* Whether the program uses fault-tolerant MPI, in which any rank may end another's wait. */
bool deadlock_may_be_revoked(const struct wait_state *state);
