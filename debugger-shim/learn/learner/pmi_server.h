/* Starts the learner's ranks without a launcher, and lets them wait for each other without using MPI. */
#pragma once

/* Forks `count` ranks, and returns in each with its rank. The parent serves them PMI-1 and never returns. A
 * single rank needs no PMI, so it is the calling process. */
int pmi_server_start_ranks(int count);

/* Returns when every rank has called it, and calls `idle` until then. */
void ranks_barrier_polling(void (*idle)(void));

/* The same, but it sleeps, which leaves the CPU to the observer. Use it when MPI has nothing to do. */
void ranks_barrier(void);
