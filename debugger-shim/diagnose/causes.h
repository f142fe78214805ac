/* The rules that name an origin's cause. docs/internals/deadlock-proof.md lists them. */
#pragma once

#include "diagnose/finding.h"

/* Adds at least one finding. The ranks of `among` are those that the origin was sought among. */
void causes_of_root(struct wait_state *state, const rankset *root, const rankset *among, GArray *findings);

/* For a job that makes no progress although nobody is awaited. */
void causes_without_root(const struct wait_state *state, GArray *findings);
