/* The process tree, as /proc shows it. Each detail is read on first use and then cached, so a proc_table
 * describes one moment. The functions that return a `char *` return a new string, or NULL. */
#pragma once

#include "common/cleanup.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct proc_table {
    GHashTable *by_pid;
    struct proc *last_mpi_process; /* the last one that proc_maps_mpi() found to map MPI */
};

struct proc {
    struct proc_table *table;
    pid_t pid;
    pid_t live_tid; /* the pid, or another thread if the main one has exited */
    pid_t parent_pid;
    pid_t session;
    uid_t uid; /* the real one */
    guint64 start_ticks;
    long library_kb; /* the size of the mapped code, without the executable's */
    bool is_threaded;
    bool has_execed; /* since it was forked */
    bool denied; /* we may read neither its environment nor its mappings */
    bool is_hidden; /* by hidepid. Only its pid and children are known; its uid is 0 and its parent init */
    char *executable; /* NULL when denied */
    char *name; /* of the executable, without its directory */

    GStrv environment;
    char *command_line; /* NULL until proc_match() needs it */
    GPtrArray *children;
};

struct proc_table *proc_table_new(void);
void proc_table_free(struct proc_table *table);
DEFINE_SCOPED(proc_table)

/* Returns NULL for a process that has exited, reaped or not. A thread's id gives its process. */
struct proc *proc_get(struct proc_table *table, pid_t pid);

/* Returns a new array of all processes, the oldest first. A hidden one is listed only if it has a visible
 * child. The table owns the processes. */
GPtrArray *proc_all(struct proc_table *table);

struct proc *proc_parent(struct proc *proc);

/* This is also true of the ancestor itself. */
bool proc_descends_from(struct proc *proc, const struct proc *ancestor);

/* Returns the children, the oldest first. The process owns the array. */
const GPtrArray *proc_children(struct proc *proc);

/* Returns a new array of int: the children that have ended, and have not been reaped. */
GArray *proc_ended_children(struct proc *proc);

/* Whether the process still runs its parent's program, with no exec since the fork. */
bool proc_is_fork(struct proc *proc);

/* Returns the environment with which the process started. The process owns it. */
GStrv proc_environment(struct proc *proc);
const char *proc_getenv(struct proc *proc, const char *name);

/* Returns -1 unless the variable is a number that is not negative. */
int proc_getenv_number(struct proc *proc, const char *name);

/* Returns the command line, which the caller frees. */
GStrv proc_arguments(struct proc *proc);

/* Joins the arguments with spaces, and returns what the regular expression captures in them. */
char *proc_match(struct proc *proc, const char *pattern);

/* Returns the argument that follows `option` on the command line. */
char *proc_option(struct proc *proc, const char *option);

/* Returns the contents of /proc/PID/`name`. */
char *proc_read(struct proc *proc, const char *name);

/* Returns the object on which a descriptor is open, such as "pipe:[7]". */
char *proc_descriptor(struct proc *proc, int fd);

/* Returns the first such object that begins with `prefix`. */
char *proc_find_descriptor(struct proc *proc, const char *prefix);
