/* Holds processes still just long enough to copy their threads' registers and stacks. */
#pragma once

#include "target/process.h"
#include "target/procfs.h"

struct thread_copy; /* registers and stack bytes, for the unwinder */

struct thread_sample {
    pid_t tid;
    char state; /* before the hold, as in /proc: R, S, D, T, t */
    struct thread_usage usage;
    struct thread_copy *copy; /* NULL when the thread could not be read */
};

struct process_sample {
    GArray *threads; /* of struct thread_sample, the main thread first; empty when the process is gone */
    bool still; /* no thread runs until the hold ends, so the process's memory is consistent */
    const char *gap; /* interned: why some thread could not be held or read, and the cure; or NULL */
    uint64_t held_ns; /* set when the hold ends */
};

struct hold;

/* Interrupts all, then waits for all, for a bounded time. Fills one sample per process. */
struct hold *hold_new(struct process *const *processes, size_t count, struct process_sample *samples_ret);

/* Lets every thread go on as it was. The kernel does the same if we die first. */
void hold_end(struct hold *hold);

/* A core needs no hold: it is a process that has stopped for good. */
struct process_sample process_sample_of_core(struct process *process);

/* The threads' states and CPU times alone, which need no hold. */
struct process_sample process_sample_unheld(pid_t pid, const struct process_status *status);

void process_sample_clear(struct process_sample *sample);
