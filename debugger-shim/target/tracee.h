/* One traced thread, inside the tracer's process: stops it, and undoes what that does to its system call.
 *
 * The report of a signal is never taken from the kernel, only answered, so no signal can be lost. */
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
};

void tracee_seize(struct tracee *tracee);

/* Leaves alone one that has fallen asleep in a call that a stop would disturb. */
void tracee_interrupt(struct tracee *tracee);

/* Answers what waitid has reported of it, with WNOWAIT. */
void tracee_handle(struct tracee *tracee, const siginfo_t *report);

/* Detaches from it, now or at its next stop. One that never stops is let go when the calling thread ends. */
void tracee_release(struct tracee *tracee);

/* Whether its system call could still come back changed if the tracer ended now. */
bool tracee_needs_tracer(const struct tracee *tracee);

/* For one that ends without a report, as when another thread execs. */
void tracee_check_exited(struct tracee *tracee);
