/* Reads the errors that the recorder has kept: failed MPI calls, and an uncaught Python exception. */
#pragma once

#include "collect/read_rank.h"

/* Appends them to the rank's errors. The rank may be running. */
void recorded_errors_read(const struct rank_reading *reading, struct symbolizer *symbolizer,
                          struct snapshot *snapshot);
