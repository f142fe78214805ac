/* What one rank's DLL cannot know, and the ledgers of all ranks can: which messages went unreceived. */
#pragma once

#include "snapshot/snapshot.h"

/* Adds those messages to the unexpected queues, and the sends' call sites to the ones listed already. */
void fill_queues_from_counts(struct snapshot *snapshot);
