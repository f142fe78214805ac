/* Walks the process tree from any process of a job to the job's root: its topmost process on this node. */
#pragma once

#include "mpir/launchers/launcher.h"

struct job_root {
    struct proc *proc; /* the launcher, a daemon whose launcher is on another node, or a singleton */
    const struct launcher *launcher; /* NULL for a singleton, which is a program run without a launcher */
};

/* Returns the root of the innermost job that contains the process. Its `proc` is NULL if there is none. */
struct job_root job_root_above(struct proc *proc);

/* Returns a new array of struct job_root: the jobs that a process starts, or else the one that it is in. */
GArray *job_roots_of(struct proc *proc);

/* An attached starter keeps a memfd open, whose name is this prefix and the pid to which it is attached. */
#define ATTACHED_MARK "mpiwhy-attached-to-"

/* Returns the process to which a starter is attached, or else the given process. */
struct proc *job_root_resolve_attached(struct proc *proc);

/* Returns the starter under which a job runs, or NULL. */
struct proc *job_root_starter(struct job_root root);
