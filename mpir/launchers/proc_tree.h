/* Processes as /proc shows them. Each fact is read on first need and then kept, so a table is one look. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct proc_table;

struct proc {
    struct proc_table *table;
    pid_t pid;
    pid_t live_tid; /* the pid, or another thread if the main one has exited */
    pid_t parent_pid;
    pid_t session;
    uid_t uid; /* the real one */
    guint64 start_ticks;
    long library_kb; /* of mapped code, but for the executable's */
    bool is_stopped;
    bool is_traced;
    bool is_threaded;
    bool has_execed; /* since it was forked */
    bool denied; /* we may read neither its environment nor its mappings */
    bool is_hidden; /* by hidepid. Only its pid and children are known; it counts as root's, and as init's
                       child */
    char *executable; /* NULL when denied */
    char *name; /* of the executable, without its directory */

    GStrv environment;
    GPtrArray *children;
};

struct proc_table *proc_table_new(void);
void proc_table_free(struct proc_table *table);
DEFINE_SCOPED(proc_table)

/* Where proc_maps_mpi keeps the last process that it found to map MPI. */
struct proc **proc_table_last_mpi_process(struct proc_table *table);

/* NULL for a process that has ended, reaped or not. A thread's id gives its process. */
struct proc *proc_get(struct proc_table *table, pid_t pid);

/* Every process, oldest first, but of the hidden ones only parents. The caller frees the array; the table
 * owns its members. */
GPtrArray *proc_all(struct proc_table *table);

struct proc *proc_parent(struct proc *proc);

/* Also true of the ancestor itself. */
bool proc_descends_from(struct proc *proc, const struct proc *ancestor);

/* Oldest first. The process owns the array. */
const GPtrArray *proc_children(struct proc *proc);

/* A copy of its parent that runs no program of its own. */
bool proc_is_fork(struct proc *proc);

/* The environment that the process started with. It owns it. */
GStrv proc_environment(struct proc *proc);
const char *proc_getenv(struct proc *proc, const char *name);

/* The variable as a number that is not negative, else -1. */
int proc_getenv_number(struct proc *proc, const char *name);

/* Its command line, which the caller frees. */
GStrv proc_arguments(struct proc *proc);

/* What the pattern's group matches in its arguments, with spaces between them, which the caller frees; else
 * NULL. */
char *proc_match(struct proc *proc, const char *pattern);

/* The argument that follows `option` on its command line, which the caller frees; else NULL. */
char *proc_option(struct proc *proc, const char *option);

/* The contents of /proc/PID/`name`, which the caller frees; else NULL. */
char *proc_read(struct proc *proc, const char *name);

/* What a descriptor is open on, such as "pipe:[7]", which the caller frees; else NULL. */
char *proc_descriptor(struct proc *proc, int fd);

/* The same for the first descriptor whose object begins with `prefix`. */
char *proc_find_descriptor(struct proc *proc, const char *prefix);

/* Whether any of its descriptors is open on `object`, a pipe or a socket. */
bool proc_has_open(struct proc *proc, const char *object);
