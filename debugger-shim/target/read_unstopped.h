/* Reads threads without stopping them: through /proc when they sleep, and by a sample when they run. */
#pragma once

#include "target/process_sample.h"

/* Fills the processes' samples, side by side. Waits for so long for a running thread to show itself. */
void read_unstopped_threads(struct process_sample *const *samples, size_t count, int64_t timeout_us);

/* Replaces the copy if the thread is off the CPU, and stays so meanwhile. Knows no registers but sp and pc.
 */
bool read_sleeping_thread(struct process *process, struct thread_sample *thread);

/* Whether it was read in its sleep, and has been neither woken nor run since. */
bool thread_is_still_asleep(const struct thread_sample *thread);
