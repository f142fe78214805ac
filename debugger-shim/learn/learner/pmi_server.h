/* Starts the learner's ranks without a launcher. */
#pragma once

/* Returns in each of `count` children, with its rank. The parent serves them PMI-1 and never returns.
 * One rank needs no PMI, and is the calling process. */
int ranks_start(int count);

/* Returns when every rank has called it, and calls `idle` until then. */
void ranks_meet(void (*idle)(void));

/* The same when MPI has nothing to do, which leaves the CPU to the observer. */
void ranks_meet_asleep(void);
