/* Keeps the learner's ranks from spinning. The hung job spins on every CPU, so the learner gets little CPU
 * time, and a rank that spins in MPI would take that time from the rank that it waits for. */
#pragma once

/* Leaves the CPU to others for a moment. */
void no_spin_sleep(void);

/* Until this is called, the two below do nothing. */
void no_spin_init(void);

/* Between these calls, a timer signal makes the calling thread sleep briefly at regular intervals. */
void no_spin_begin(void);
void no_spin_end(void);
