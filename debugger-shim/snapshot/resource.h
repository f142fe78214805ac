/* What a thread outside MPI waits for, such as a pipe or a lock, and who holds it. Strings are interned. */
#pragma once

#include "snapshot/snapshot.h"

enum resource_kind {
#define RESOURCE(id, ...) RESOURCE_##id,
#include "snapshot/resources.def"
#undef RESOURCE
};

enum resource_trait {
    IS_LOCK = 1 << 0,
    IS_OPENMP = 1 << 1,
    AWAITS_THREADS = 1 << 2, /* what other threads do says more than this wait */
};

/* For a child, it is what the child waits to do with a pipe to the rank, or with the rank's standard input.
 */
enum resource_action {
    ACTION_WAIT,
    ACTION_READ,
    ACTION_WRITE,
    ACTION_OPEN_TO_READ,
    ACTION_OPEN_TO_WRITE,
    ACTION_ACCEPT,
    ACTION_CONNECT,
    ACTION_HOLD, /* the rank has this file lock, which a rank on another node may wait for */
};

enum { RESOURCE_NO_RANK = -1 };

struct resource {
    pid_t tid; /* that waits. A thread that polls several descriptors has a row for each of the first few */
    enum resource_kind kind;
    enum resource_action action;
    const char *name; /* a path, an address, a variable, a function, or what a child runs now; may be NULL */
    bool is_stdin;
    bool is_timed; /* the wait ends by itself */
    bool is_alone; /* at one moment, all threads of the program were in waits that only its threads can end */
    int others; /* how many more descriptors or children the thread waits for */

    /* The holder of a lock, the process at the other end, the child, or the thread that is joined. */
    pid_t holder_pid; /* on the holder's node; 0 when unknown */
    pid_t holder_tid; /* 0 when unknown */
    int holder_rank; /* or RESOURCE_NO_RANK */
    const char *holder_command; /* without arguments; NULL for a forked copy of the rank, or when unknown */
    bool holder_is_child; /* it descends from the rank */
    bool holder_has_ended; /* a thread or process has ended without releasing the lock */
};

/* The name in snapshots and in the JSON. */
const char *resource_kind_name(enum resource_kind kind);

/* False for NULL. */
bool resource_has(const struct resource *resource, enum resource_trait traits);

/* Returns the thread's first row, or NULL. */
const struct resource *rank_resource(const struct rank *rank, const struct thread *thread);

/* Returns NULL if the rank has no such thread. */
const struct thread *rank_thread(const struct rank *rank, pid_t tid);
