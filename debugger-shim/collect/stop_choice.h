/* Which of a rank's threads are worth a stop, and can bear one. */
#pragma once

#include "collect/read_rank.h"

enum stop_policy {
    STOP_WAITERS, /* only threads that the recorder shows to wait in MPI */
    STOP_FOR_STACKS, /* any in MPI too, and those whose stacks cannot be had otherwise */
    STOP_FOR_QUEUES, /* and any that may be changing the queues */
};

/* Sets `wants_stop` in the visit's sample, from what was read without a stop. */
void stop_choice_mark_threads(struct rank_reading *reading, enum stop_policy policy);
