/* Finds which of a rank's threads wait in MPI, and whether any other could still call it. */
#pragma once

#include "diagnose/wait_state.h"

/* Fills in the rank's `activity`, `can_act` and `waits`. The waits have no dependencies yet. */
void threads_find_waits(struct wait_state *state, int rank);

/* The thread to show for a rank outside MPI, preferably one that runs the user's code. NULL if unread. */
const struct thread *threads_most_relevant(const struct rank *rank);
