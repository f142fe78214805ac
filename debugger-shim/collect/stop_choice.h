/* Chooses which threads of a rank to stop: those for which a stop is both useful and harmless. */
#pragma once

#include "collect/read_rank.h"

enum stop_policy {
    STOP_WAITERS, /* only threads that the recorder shows to wait in MPI */
    STOP_FOR_STACKS, /* also any others in MPI, and those whose stacks cannot be read otherwise */
    STOP_FOR_QUEUES, /* also any that may be changing the queues */
};

/* Sets `wants_stop` for each thread of the sample, using only what was read without a stop. */
void stop_choice_mark_threads(struct rank_reading *reading, enum stop_policy policy);
