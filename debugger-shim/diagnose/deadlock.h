/* Finds the ranks that can never make another MPI call. docs/internals/deadlock-proof.md gives the argument.
 */
#pragma once

#include "diagnose/wait_state.h"

enum rigour {
    PROVEN,
    PROVABLE, /* would be proven if a second inspection found the ranks that have not moved the same */
    LIKELY, /* takes every wait at its word, and overlooks polls and other threads */
};

rankset *proof_stuck_ranks(const struct scene *scene, enum rigour rigour);

/* Whether the program uses fault-tolerant MPI, in which any rank may end another's wait. */
bool proof_may_be_revoked(const struct scene *scene);
