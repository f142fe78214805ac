/* Guesses what a rank without the recorder waits for: the call from its stack, and the rest from the MPI
 * library's queues. The queues do not say which requests a call covers, so none of this is proof. */
#pragma once

#include "diagnose/wait_state.h"

void deps_from_stack(struct wait_state *state, int rank);

/* After that has run for all ranks, brings together those that seem to be in one collective. */
void deps_infer_collectives(struct wait_state *state);
