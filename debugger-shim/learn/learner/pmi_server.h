/* Starts the learner's ranks without a launcher. */
#pragma once

/* Returns in each of `count` children, with its rank. The parent serves them PMI-1 and never returns.
 * One rank needs no PMI, and is the calling process. */
int pmi_server_start_ranks(int count);

/* Returns when every rank has called it, and calls `idle` until then. */
void ranks_barrier_polling(void (*idle)(void));

/* The same when MPI has nothing to do, which leaves the CPU to the observer. */
void ranks_barrier(void);
