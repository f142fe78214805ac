/* Decides whether an error that a rank met has led to the hang. That changes who is blamed, and never the
 * verdict or the proof. docs/reference/errors.md gives the rules. */
#pragma once

#include "diagnose/finding.h"

/* Returns a new set: the ranks of a root whose errors account for the findings about that root. */
rankset *first_error_ranks(const struct wait_state *state, const rankset *root, const GArray *findings);

/* Makes the ranks that met such errors the culprits. Failing that, it still notes an error that explains what
 * a culprit is doing. */
void first_error_blame(const struct wait_state *state, const rankset *erred, struct finding *finding);

/* If a finding could not tell whom its ranks wait for, blames any ranks that an error has ended. */
void first_error_blame_any(const struct wait_state *state, const rankset *ranks, struct finding *finding);

/* Returns the error that matters most for a rank, or NULL if it has none that could matter. */
const struct rank_error *first_error_of(const struct wait_state *state, int rank);

/* Returns whether the program may well expect this error of the rank's, and only be slow. */
bool first_error_may_be_harmless(const struct wait_state *state, int rank, const struct rank_error *error);

/* Returns whether an error could bring about a finding with this cause, although no call is wrong. */
bool first_error_may_mimic(enum cause cause);
