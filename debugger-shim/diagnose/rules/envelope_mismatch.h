/* Receives and messages that would match, but for one thing. */
#pragma once

#include "diagnose/finding.h"

/* Each adds a finding for each pair of source lines, and says whether it found any. */
bool near_miss_in_envelope(const struct wait_state *state, const rankset *ranks, GArray *findings);
bool near_miss_in_peer(const struct wait_state *state, const rankset *ranks, GArray *findings);
