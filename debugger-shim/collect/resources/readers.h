/* The parts that each read one family of waits. Only read_resources.c calls them. */
#pragma once

#include "collect/resources/node_index.h"
#include "python/sample.h"
#include "snapshot/resource.h"
#include "target/process_sample.h"

/* A thread that is in no MPI call. */
struct outside_thread {
    struct process *process;
    struct node_index *index;
    const struct rank *rank;
    const struct thread *thread;
    const struct thread_sample *sample;
    struct syscall_state call; /* its number is NO_SYSTEM_CALL if the thread runs */
    const struct python_sample *python; /* NULL for a rank without CPython */
    bool has_own_pids; /* the rank is in a pid namespace below ours */
};

/* Each of these returns false unless the thread's wait is of its family. */
bool thread_waits_read(const struct outside_thread *outside, struct resource *ret);
bool file_locks_read(const struct outside_thread *outside, struct resource *ret);
bool children_read(const struct outside_thread *outside, struct resource *ret);

/* Appends a copy of `model` for each of the first few descriptors that the thread waits for. */
void descriptors_read(const struct outside_thread *outside, struct resource model, GArray *resources);

/* Appends a row for each file that the process has locked as a whole, which is in the way of any waiter. */
void file_locks_read_held(pid_t pid, GArray *resources);

/* Returns a process that has the pipe open for reading, or for writing. It is the rank itself only if no
 * other has, and 0 if none is found. The process `ignored` does not count. */
pid_t descriptors_pipe_end(const struct outside_thread *outside, const char *target, bool for_reading,
                           pid_t ignored);

/* Makes the process the holder. */
void children_set_holder(const struct outside_thread *outside, pid_t pid, struct resource *resource);

/* Turns the row into one of a child, if its holder is a child that waits for the rank or for its input. The
 * pipe `awaited`, which may be NULL, does not count. */
void children_read_wait(const struct outside_thread *outside, const char *awaited, struct resource *resource);
