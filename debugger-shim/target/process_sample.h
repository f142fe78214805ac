/* The states, registers and stacks of a process's threads, as copied at one moment. */
#pragma once

#include "common/procfs.h"
#include "target/process.h"

struct thread_copy; /* registers and stack bytes, for the unwinder */

struct thread_sample {
    pid_t tid;
    char state; /* before any stop, as in /proc: R, S, D, T, t */
    struct thread_usage usage;
    struct thread_copy *copy; /* NULL when the thread could not be read */
    bool is_idle; /* this and the next are as in struct thread */
    bool is_in_io;

    /* These are valid between thread_stop_new and thread_stop_free. */
    bool is_asleep; /* the copy was made while it was off the CPU */
    uint64_t switches; /* procfs_switches when that copy was made */
    struct syscall_state entry; /* the call in which it sleeps, or will when it is resumed */
    bool wants_stop;
    bool is_stopped;
};

struct process_sample {
    struct process *process; /* NULL if only the states were read */
    GArray *threads; /* of struct thread_sample, the main thread first; empty when the process is gone */
    const char *unread_reason; /* why some thread could not be read, and what to do; interned, or NULL */
    bool has_missed_thread; /* because of a race, so another try may succeed */
    uint64_t stopped_ns; /* set by thread_stop_resume */
};

/* An empty sample. */
struct process_sample process_sample_new(struct process *process);

/* Appends the live threads that it lacks, unread. False when there are none. */
bool process_sample_add_new_threads(struct process_sample *sample);

bool process_sample_has_stopped_thread(const struct process_sample *sample);

/* Whether a signal such as SIGSTOP had stopped all of its threads when they were read. */
bool process_sample_is_suspended(const struct process_sample *sample);

/* Copies what unwinding needs from those stacks of stopped threads that were too deep to copy in full. */
void process_sample_copy_deep_stacks(const struct process_sample *sample);

/* Whether it is in a wait that has no timeout, and that only a thread of its own process can end. */
bool thread_sample_is_in_private_wait(const struct thread_sample *thread, struct process *process);

/* The threads of a core all count as stopped. */
struct process_sample process_sample_of_core(struct process *process);

/* Reads only the threads' states and CPU times, which needs no stop. A process that is dumping core counts as
 * stopped, so that the watcher waits for it. */
struct process_sample process_sample_states_only(pid_t pid, const struct process_status *status);

/* Sets the threads' state to T if the process's cgroup is frozen, which /proc shows as a sleep. */
void process_sample_mark_frozen(const struct process_sample *sample, pid_t pid);

void process_sample_clear(struct process_sample *sample);
