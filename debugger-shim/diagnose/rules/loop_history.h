/* When one rank waits for a message and its partner is in a collective, either may have skipped a call.
 * In a loop, their recent calls can tell which. */
#pragma once

#include "diagnose/wait_state.h"

/* Whether the partner made the call that `transfer` lacks in its last round, but not in this one. */
bool strayed_from_transfer(const struct wait_state *state, const struct dependency *transfer);

/* The same for a rank that is absent from the collective of `inside`. */
bool strayed_from_collective(const struct wait_state *state, int absent, const struct dependency *inside);
