/* Without the recorder, pairs the sends that MPI's queues list with the receives that would match them. Such
 * calls wait for a message that is on its way, and not for each other. */
#pragma once

#include "diagnose/wait_state.h"

/* Marks both dependencies of each pair as NOT_BLOCKED. */
void listed_matches_unblock(struct wait_state *state);
