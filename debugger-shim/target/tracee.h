/* One traced thread, inside the tracer's process: stops it, and undoes what that does to its system call.
 *
 * A signal-delivery stop is only peeked at with WNOWAIT, never consumed, so no signal is lost if the tracer
 * dies. */
#pragma once

#include "target/syscall_restart.h"
#include "target/tracer.h"

#include <signal.h>

enum tracee_phase {
    TRACEE_UNTRACED,
    TRACEE_RUNNING,
    TRACEE_INTERRUPTED, /* it runs no more code of its own, but has not stopped yet */
    TRACEE_STOPPED,
    TRACEE_ENTERING_REMAINDER,
    TRACEE_IN_REMAINDER,
};

struct tracee {
    struct stop_request *request;
    enum tracee_phase phase;
    bool must_stay_stopped; /* until it is released */
    bool is_released;
    int tries_left; /* at a piece of the remainder that fails for no signal that we saw */
    struct remainder remainder;
    uint64_t signal_seen_cpu_ns; /* its CPU time when tracee_needs_cpu_for_signal first saw it runnable */
};

void tracee_seize(struct tracee *tracee);

/* Skips a thread that has gone to sleep in a call that a stop would disturb. */
void tracee_interrupt(struct tracee *tracee);

/* Handles a state change that waitid has reported with WNOWAIT. */
void tracee_handle(struct tracee *tracee, const siginfo_t *report);

/* Detaches now or at the thread's next stop. If it never stops, it is detached when the calling thread ends.
 */
void tracee_release(struct tracee *tracee);

/* Whether the thread's system call could still return a wrong result if the tracer ended now. */
bool tracee_needs_tracer(const struct tracee *tracee);

/* Whether the thread is runnable with an ignored signal pending, but has not run for long enough to take it.
 * A thread that has, and still has not reported the signal, is not the one that the kernel chose for it. */
bool tracee_needs_cpu_for_signal(struct tracee *tracee);

/* Notices a thread that has ended without a report, as when another thread execs. */
void tracee_check_exited(struct tracee *tracee);
