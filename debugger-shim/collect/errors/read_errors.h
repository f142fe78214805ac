/* Finds the errors that a rank has met, from all the sources that its own node has. */
#pragma once

#include "collect/read_rank.h"

/* Call it once the rank's stacks are symbolized. The rank may be running again. */
void read_errors(const struct rank_reading *reading, struct symbolizer *symbolizer,
                 struct snapshot *snapshot);
