/* Finds the ranks that can never make another MPI call. docs/diagnosis.md gives the argument. */
#pragma once

#include "diagnose/scene.h"

/* How long a call that MPI may let end alone must have lasted, before it counts as blocked. */
#define SETTLING_NS (3 * SECONDS)

enum rigour {
    PROVEN,
    PROVABLE, /* would be proven if the ranks that have not moved stayed so */
    LIKELY, /* takes every wait at its word, and overlooks polls and other threads */
};

rankset *proof_stuck_ranks(const struct scene *scene, enum rigour rigour);
