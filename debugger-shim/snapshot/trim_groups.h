/* Every member of a communicator knows all the others. Where they follow no pattern, a large job's lists
 * would be quadratic, so only three members keep theirs: the first, the middle and the last. */
#pragma once

#include "snapshot/snapshot.h"

enum { MAX_UNTRIMMED_RUNS = 32 };

/* Drops the long lists of which the rank is no keeper. */
void trim_groups(struct rank_queues *queues);
