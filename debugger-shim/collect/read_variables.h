/* Fills in a rank's variables, in whichever language they are. */
#pragma once

#include "collect/read_rank.h"

/* The rank's threads must have their stacks. */
void read_variables(const struct rank_reading *reading, struct snapshot *snapshot);
