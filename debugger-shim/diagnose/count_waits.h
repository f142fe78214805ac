/* Finds the collectives in which no member is absent, but whose counts disagree. */
#pragma once

#include "diagnose/wait_state.h"

/* Sets the `count_mismatch` of each, and makes the ranks in it wait for those that disagree. That proves
 * nothing, since a library may send empty messages, or take a later call's message for this one's. */
void count_waits_find(struct wait_state *state);
