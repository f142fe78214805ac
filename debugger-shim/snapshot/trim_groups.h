/* Every member of a communicator has the list of all members. If they follow no pattern, those lists take
 * memory quadratic in the job's size, so only the first, middle and last member keep theirs. */
#pragma once

#include "snapshot/snapshot.h"

enum { MAX_UNTRIMMED_RUNS = 32 };

/* Drops the rank's long member lists, unless it is one of those three members. */
void trim_groups(struct rank_queues *queues);
