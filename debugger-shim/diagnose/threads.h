/* Finds which of a rank's threads wait in MPI, and whether any other could still call it. */
#pragma once

#include "diagnose/wait_state.h"

/* Fills in the actor's activity and freedom, and adds its waits, without their needs. */
void threads_find_waits(struct wait_state *state, int rank);

/* The thread to show for a rank outside MPI: best one that runs the user's code. NULL for an unread rank. */
const struct thread *threads_most_relevant(const struct rank *rank);
