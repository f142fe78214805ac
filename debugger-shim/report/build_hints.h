/* Recognises programs that were built in a way that limits the report: linked statically, or without -g. */
#pragma once

#include "diagnose/wait_state.h"

/* Whether a stack shows MPI's own functions inside the rank's executable. */
bool build_has_static_mpi(const struct rank *rank);

/* Whether the rank waits at a location in its executable that has no source line. */
bool build_lacks_lines(const struct rank *rank, const struct rank_state *rank_state);
