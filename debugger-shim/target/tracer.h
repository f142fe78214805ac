/* A process of its own does the tracing. So whatever becomes of mpiwhy, each system call that a stop has
 * disturbed is put right, and each thread is let go. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum stop_outcome {
    STOP_PENDING,
    STOP_DONE, /* it runs no code of its own until the tracer lets go */
    STOP_SKIPPED, /* it has ended, or a stop would now disturb it */
    STOP_REFUSED,
};

struct stop_request {
    pid_t pid;
    pid_t tid;
    bool is_wanted;

    /* The tracer's answer. */
    _Atomic enum stop_outcome outcome;
    int64_t since_us; /* by g_get_monotonic_time; 0 if it was not interrupted */
    struct user_regs_struct registers;
};

struct tracer;

/* Stops the wanted threads. List every thread of their processes, each process's side by side with the main
 * one first: while one is traced, a signal that the process ignores can wake any other. NULL with errno. */
struct tracer *tracer_start(const struct stop_request *requests, size_t count);

const struct stop_request *tracer_requests(const struct tracer *tracer);

/* Until no wanted thread is pending, or for so long. False when the tracer has no more answers to give. */
bool tracer_wait(struct tracer *tracer, int timeout_ms);

/* Whether the threads are still stopped. The tracer lets go by itself when the caller ends, is suspended, or
 * does not ask this for long. */
bool tracer_keep_alive(struct tracer *tracer);

/* Lets go, frees the tracer, and returns when the threads went on, by g_get_monotonic_time. */
int64_t tracer_end(struct tracer *tracer);
