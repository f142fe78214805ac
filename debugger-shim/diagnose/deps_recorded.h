/* Works out what the calls of a rank with the recorder wait for, by MPI's rules. */
#pragma once

#include "diagnose/wait_state.h"

/* Every MPI sends this much without waiting for the receiver. */
enum { SURELY_EAGER_BYTES = 1024 };

void deps_from_record(struct wait_state *state, int rank);
