/* What is copied of a process's threads at one moment. */
#pragma once

#include "common/procfs.h"
#include "target/process.h"

struct thread_copy; /* registers and stack bytes, for the unwinder */

struct thread_sample {
    pid_t tid;
    char state; /* before the hold, as in /proc: R, S, D, T, t */
    struct thread_usage usage;
    struct thread_copy *copy; /* NULL when the thread could not be read */
    bool is_idle; /* this and the next are as in struct thread */
    bool is_in_io;

    /* Within a hold. */
    bool is_asleep; /* the copy was made while it was off the CPU */
    uint64_t switches; /* as of then */
    struct syscall_state entry; /* the call in which it sleeps, or will when it is let go */
    bool wants_stop;
    bool is_stopped;
};

struct process_sample {
    struct process *process; /* NULL for one that is unheld */
    GArray *threads; /* of struct thread_sample, the main thread first; empty when the process is gone */
    const char *gap; /* interned: why some thread could not be held or read, and the cure; or NULL */
    bool has_missed_thread; /* by a chance that another try may not have */
    uint64_t held_ns; /* set when the hold ends */
};

/* An empty sample. */
struct process_sample process_sample_new(struct process *process);

/* Appends the live threads that it lacks, unread. False when there are none. */
bool process_sample_add_new_threads(struct process_sample *sample);

bool process_sample_has_stopped_thread(const struct process_sample *sample);

/* Fetches what unwinding needs of stopped threads' stacks that were too deep to copy whole. */
void process_sample_copy_deep_stacks(const struct process_sample *sample);

/* Whether it is in a wait that has no timeout, and that only a thread of its own process can end. */
bool thread_sample_is_in_private_wait(const struct thread_sample *thread, struct process *process);

/* A core needs no hold: it is a process that has stopped for good. */
struct process_sample process_sample_of_core(struct process *process);

/* The threads' states and CPU times alone, which need no hold. One that dumps core counts as stopped, so that
 * the watchdog waits for it. */
struct process_sample process_sample_states_only(pid_t pid, const struct process_status *status);

/* Gives the threads of a live process the state T if its cgroup is frozen, which /proc shows as a sleep. */
void process_sample_mark_frozen(const struct process_sample *sample, pid_t pid);

void process_sample_clear(struct process_sample *sample);
