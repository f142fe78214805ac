/* Reads the threads of some processes, and stops those that the caller chooses while it copies memory. Call
 * the thread_stop functions in the order in which they are declared. */
#pragma once

#include "target/process_sample.h"

struct thread_stop;

/* Locks the samples' processes, and reads what can be read of their threads without a stop. */
struct thread_stop *thread_stop_new(struct process_sample *const *samples, size_t count, int64_t timeout_us);

/* Stops the threads that are marked `wants_stop`, and reads those again. Waits for a bounded time. */
void thread_stop_interrupt(struct thread_stop *stop);

/* Whether no thread of the process has run since thread_stop_interrupt. Call it after the copying; it finds
 * which threads are idle. */
bool thread_stop_none_has_run(struct thread_stop *stop, struct process_sample *sample);

/* Whether the threads that were stopped still are. The tracer resumes them if we take too long. */
bool thread_stop_has_held(struct thread_stop *stop);

/* Resumes every thread as it was. The tracer also does so if we die first. */
void thread_stop_resume(struct thread_stop *stop);

/* Unlocks the processes. */
void thread_stop_free(struct thread_stop *stop);

/* Keeps other inspections from stopping the process. Gives up at `deadline`, in g_get_monotonic_time. */
void inspection_lock(const struct process *process, int64_t deadline);
void inspection_unlock(const struct process *process);
