/* The rules for an origin whose ranks wait on each other. Each adds a finding and returns true if it fits. */
#pragma once

#include "diagnose/finding.h"

bool rule_collective_mismatch(struct wait_state *state, const rankset *root, GArray *findings);

/* A collective that lacks some members, or a transfer whose partner is in a collective. */
bool rule_skipped_call(const struct wait_state *state, const rankset *root, GArray *findings);
