/* Starts the learner's ranks without a launcher. */
#pragma once

/* Returns in each of `count` children, with its rank. The parent serves them PMI-1 and never returns.
 * One rank needs no PMI, and is the calling process. */
int ranks_start(int count);

/* Returns when every rank has called it, and calls `idle` until then. */
void ranks_meet(void (*idle)(void));

/* Leaves the CPU to others for a moment. The job that is being looked at probably spins on all of them. */
void ranks_pause(void);
