/* Gets one thread's registers and stack without the thread noticing.
 *
 * Nothing here detaches, or takes a stop's report from the kernel. So when the calling thread ends, in
 * whatever way, the kernel lets each tracee go on with any signal that it had, or stay stopped if it was.
 */
#pragma once

#include "target/sample.h"

#define DUMPING_CORE_GAP "it has crashed and is writing its core; give that to mpiwhy when the rank has ended"

enum tracee_phase {
    TRACEE_NEW,
    TRACEE_INTERRUPTED, /* it runs no more code of its own, but has not stopped yet */
    TRACEE_STILL,
    TRACEE_LOOSE, /* it cannot be held */
    TRACEE_GONE,
};

struct tracee {
    struct process *process;
    enum tracee_phase phase;
    struct thread_sample sample;
    const char *gap;
    bool is_sleeper; /* traced, but read in its sleep and never interrupted */
};

/* Takes a new or interrupted tracee one step on. Never blocks. */
void tracee_advance(struct tracee *tracee);

/* Settles for what can be had from one that is still new or interrupted. */
void tracee_give_up(struct tracee *tracee);

/* Call it last thing before the tracer ends. */
void tracee_prepare_release(const struct tracee *tracee);
