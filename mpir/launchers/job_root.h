/* Walks the process tree to the process from which a job grew. */
#pragma once

#include "mpir/launchers/launcher.h"

struct job_root {
    struct proc *proc; /* the launcher; a daemon whose launcher is elsewhere; or a program started alone */
    const struct launcher *launcher; /* NULL for a program started alone */
};

/* Of the innermost job that the process is a part of. `proc` is NULL when there is none. */
struct job_root job_root_above(struct proc *proc);

/* Of struct job_root: the jobs that a process stands for. The caller frees the array. */
GArray *job_roots_of(struct proc *proc);

/* An attached starter keeps a file in memory open, whose name is this and the pid that it serves. */
#define ATTACHED_MARK "mpiwhy-attached-to-"

/* The process that an attached starter serves, else the process itself. */
struct proc *job_root_resolve_attached(struct proc *proc);

/* The starter under which a job runs, else NULL. */
struct proc *job_root_starter(struct job_root root);
