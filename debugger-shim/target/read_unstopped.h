/* Reads threads without stopping them: through /proc when they sleep, and by a sample when they run. */
#pragma once

#include "target/process_sample.h"

/* Fills the samples of all the processes at once. A running thread gets `timeout_us` to be sampled. */
void read_unstopped_threads(struct process_sample *const *samples, size_t count, int64_t timeout_us);

/* Copies the stack again if the thread is off the CPU throughout. Only sp and pc of its registers are known.
 */
bool read_sleeping_thread(struct process *process, struct thread_sample *thread);

/* Whether the thread was read while asleep, and has been neither woken nor run since. */
bool thread_is_still_asleep(const struct thread_sample *thread);
