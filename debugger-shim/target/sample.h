/* What is copied of a process's threads at one moment. */
#pragma once

#include "target/process.h"
#include "target/procfs.h"

struct thread_copy; /* registers and stack bytes, for the unwinder */

struct thread_sample {
    pid_t tid;
    char state; /* before the hold, as in /proc: R, S, D, T, t */
    struct thread_usage usage;
    struct thread_copy *copy; /* NULL when the thread could not be read */
    bool is_idle; /* this and the next are as in struct thread */
    bool is_in_io;
};

struct process_sample {
    GArray *threads; /* of struct thread_sample, the main thread first; empty when the process is gone */
    bool still; /* every thread is stopped or asleep, so the process's memory is consistent */
    const char *gap; /* interned: why some thread could not be held or read, and the cure; or NULL */
    uint64_t held_ns; /* set when the hold ends */
};

/* An empty sample. */
struct process_sample process_sample_new(void);

/* Fetches what unwinding needs of stacks too deep to copy whole. The process must still be held. */
void process_sample_complete(const struct process_sample *sample, struct process *process);

/* A core needs no hold: it is a process that has stopped for good. */
struct process_sample process_sample_of_core(struct process *process);

/* The threads' states and CPU times alone, which need no hold. One that dumps core counts as stopped, so that
 * the watchdog waits for it. */
struct process_sample process_sample_unheld(pid_t pid, const struct process_status *status);

/* Gives the threads of a live process the state T if its cgroup is frozen, which /proc shows as a sleep. */
void process_sample_notice_freezer(const struct process_sample *sample, pid_t pid);

void process_sample_clear(struct process_sample *sample);
