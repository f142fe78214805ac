/* Has the kernel copy a running thread's registers and stack, once, at a timer's interrupt in its own code.
 * That is no signal, so no system call notices. */
#pragma once

#include "target/thread_copy.h"

struct perf_sampler;

/* NULL where perf_event_open is forbidden, and when there is no room for another. */
struct perf_sampler *perf_sampler_new(pid_t tid);
void perf_sampler_free(struct perf_sampler *sampler);

/* NULL until there is a sample. It has the innermost 64 kB of the stack at most. */
struct thread_copy *perf_sampler_take(const struct perf_sampler *sampler);

/* For how long the thread has run since. */
uint64_t perf_sampler_cpu_ns(const struct perf_sampler *sampler);
