/* Finds the ranks that stand still while others make progress. That is a fact about the time that has passed,
 * and neither a fault nor evidence of a deadlock. */
#pragma once

#include "diagnose/wait_state.h"

/* Without the recorder, a rank counts as standing still once inspections have found it in one place for this
 * long. */
#define LONG_WAIT_SAMPLED_NS SECONDS
#define LONG_WAIT_NS (3 * SECONDS)

/* Returns for how long the rank has been in one call, in one run of failed polls, or outside MPI. Returns 0
 * if that is not long, or unknown. */
uint64_t long_wait_of(const struct wait_state *state, int rank);

/* Returns a new set: the ranks that stand still. That time is above 0 for each. */
rankset *long_waits_find(const struct wait_state *state);

/* Returns the error that explains why a rank stands still, or NULL. */
const struct rank_error *long_wait_error(const struct wait_state *state, int rank);

/* Returns a new set: those of the ranks that best explain why the others among them stand still. All of them
 * have met an error, or else have the same activity. */
rankset *long_waits_first(const struct wait_state *state, const rankset *ranks);

/* Whether further inspections may show that a rank without the recorder stands still. */
bool long_waits_need_samples(const struct wait_state *state);
