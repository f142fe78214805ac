/* Stops threads with ptrace, from a separate process. So even if mpiwhy is killed, each system call that a
 * stop has interrupted is repaired, and each thread is resumed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum stop_outcome {
    STOP_PENDING,
    STOP_DONE, /* it runs no code of its own until the tracer resumes it */
    STOP_SKIPPED, /* it has ended, or a stop would now disturb it */
    STOP_REFUSED,
};

struct stop_request {
    pid_t pid;
    pid_t tid;
    bool is_wanted;

    /* The tracer fills in the rest. */
    _Atomic enum stop_outcome outcome;
    int64_t since_us; /* by g_get_monotonic_time; 0 if it was not interrupted */
    struct user_regs_struct registers;
};

struct tracer;

/* Stops the wanted threads. List every thread of their processes, grouped by process with the main thread
 * first: while one is traced, a signal that the process ignores can wake any other. Returns NULL with errno
 * on failure. */
struct tracer *tracer_start(const struct stop_request *requests, size_t count);

const struct stop_request *tracer_requests(const struct tracer *tracer);

/* Waits until no wanted thread is pending, or for the timeout. True if it is worth waiting again. */
bool tracer_wait(struct tracer *tracer, int timeout_ms);

/* Returns whether the threads are still stopped. The tracer resumes them by itself if the caller ends, is
 * suspended, or does not call this for 10 s. */
bool tracer_keep_alive(struct tracer *tracer);

/* Resumes the threads, frees the tracer, and returns the g_get_monotonic_time at which they resumed. */
int64_t tracer_end(struct tracer *tracer);
