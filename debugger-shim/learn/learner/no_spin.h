/* Keeps the learner's ranks from spinning. The hung job spins on every CPU, so the learner gets little time,
 * and a rank that waits in MPI would take that from the rank that it waits for. */
#pragma once

/* Leaves the CPU to others for a moment. */
void no_spin_sleep(void);

/* Until this is called, the two below do nothing. */
void no_spin_init(void);

/* Between these, a timer makes the calling thread nap whenever it has gone on for long. */
void no_spin_begin(void);
void no_spin_end(void);
