/* Has the kernel copy a running thread's registers and stack once, at a timer interrupt in user code. Unlike
 * a ptrace stop this is not a signal, so it cannot interrupt a system call. */
#pragma once

#include "target/thread_copy.h"

struct perf_sampler;

/* NULL where perf_event_open is forbidden, and when there is no room for another. */
struct perf_sampler *perf_sampler_new(pid_t tid);
void perf_sampler_free(struct perf_sampler *sampler);

/* NULL until there is a sample. It has the innermost 64 kB of the stack at most. */
struct thread_copy *perf_sampler_take(const struct perf_sampler *sampler);

/* The CPU time that the thread has used since the sampler was made. */
uint64_t perf_sampler_cpu_ns(const struct perf_sampler *sampler);
