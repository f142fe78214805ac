/*
 * The interface behind which launchers differ. The user runs a launcher, such as mpiexec. On each node a
 * daemon, which may be the launcher itself, starts the ranks, and passes each its rank and the size of its
 * world in environment variables.
 */
#pragma once

#include "mpir/launchers/command_edit.h"
#include "mpir/launchers/proc_tree.h"
#include "mpir/launchers/world.h"

enum launcher_role { ROLE_NONE = 0, ROLE_LAUNCHER = 1 << 0, ROLE_DAEMON = 1 << 1 };

enum {
    /* How long a launcher may take to exit by itself once its ranks are killed. Open MPI takes up to 2 s, and
     * may crash if it gets SIGTERM meanwhile. */
    LAUNCHER_SELF_EXIT_MS = 3000,
    /* The time from SIGTERM to SIGKILL, in which a launcher ends remote ranks and removes its files. */
    LAUNCHER_GRACE_MS = 3000,
};

/* What a daemon passed to a rank. */
struct rank_env {
    struct world_id world;
    int rank;
    int local_size; /* how many of the world's ranks this daemon starts; -1 if unknown */
};

/* The names of the variables that identify a rank in a core file, where there is no daemon to examine. */
struct rank_variables {
    const char *rank;
    const char *size; /* this and the rest may be NULL */
    const char *world[2]; /* their values together name the world */
};

/* The extra operations of a scheduler's launcher, through which other launchers may start their daemons. */
struct step_operations {
    const char *task_variable; /* a variable that every task has */
    /* Returns the job key of the step in which a process runs, or NULL. */
    const char *(*step_above)(struct proc *proc);
    /* Sets `allocation` and `allocated_nodes` to the whole allocation in which a process runs, if any. */
    void (*read_allocation)(struct proc *proc, struct local_job *local);
    /* Sets those two for just the step of a task, and `node_count` too. */
    void (*read_step)(struct proc *task, struct local_job *local);
    /* Whether this is a compute node whose daemons are visible. */
    bool (*runs_here)(struct proc_table *table);
};

/* The patterns are regular expressions. */
struct launcher {
    const char *name;
    const char *command_pattern; /* matches the names by which users run it */
    bool general_purpose; /* it starts any program, so its children are an MPI job only once they load MPI */
    /* Returns the roles that a process has in this launcher, or-ed together. */
    unsigned (*roles)(struct proc *proc);
    /* Returns false if `daemon` gave `proc` no rank. The process need not be its child. */
    bool (*read_rank_env)(struct proc *daemon, struct proc *proc, struct rank_env *ret);
    /* Edits a command so that its additions, which are already in its environment, reach the ranks. */
    void (*forward_env)(struct command_edit *command);
    struct rank_variables rank_variables[2]; /* alternatives, the preferred first; the second may be empty */

    /* The remaining members may be NULL. */
    const char *host_variable; /* gives a rank the name of its node */
    /* Whether a daemon works for a launcher. It is needed if daemons do not descend from their launcher. */
    bool (*is_daemon_of)(struct proc *daemon, struct proc *launcher);
    const struct step_operations *steps;

    /* These patterns match the command line of a daemon, or of the remote shell that starts one. */
    const char *daemon_pattern; /* the word with which the daemon's own command begins */
    const char *contact_pattern; /* captures the contact (see job_key.h), which finding other nodes needs */
    const char *node_count_pattern; /* captures the number of nodes, including the launcher's */
    /* Returns the contact of a daemon whose command line does not show it, or NULL. */
    char *(*read_contact)(struct proc *daemon);
    /* Returns the remote shell that a launcher or daemon was told to use, or NULL. */
    GStrv (*remote_shell)(struct proc *proc);
    /* The options, ending in NULL, that start one process on each host of the list that follows them. */
    const char *const *one_per_host_options;
};

/* This is set for the commands through which mpiwhy reaches other nodes, so that none is taken for a job. */
#define AGENT_VARIABLE "MPIWHY_TRANSPORT"

/* The table of launchers, ending in NULL. The generic launcher is not in it. */
extern const struct launcher *const launchers[];
extern const struct launcher generic_launcher;

/* Returns the launcher in which a process has a role, or NULL. `ret_roles` may be NULL. */
const struct launcher *launcher_of(struct proc *proc, unsigned *ret_roles);

/* Returns the roles that a process has in one launcher, or-ed together. */
unsigned launcher_roles(const struct launcher *launcher, struct proc *proc);

/* Returns the process itself or its nearest ancestor that has a role in any launcher, or NULL. */
struct proc *launcher_process_above(struct proc *proc);

/* Whether a process was told how to reach a PMI or PMIx server. */
bool launcher_has_pmi_address(struct proc *proc);

/* Whether an environment is that of a spawned rank, under any launcher. */
bool launcher_env_is_spawned(GStrv environment);

/* Fills in the parent of a world that Open MPI spawned, under any launcher. */
void openmpi_read_parent(struct proc *proc, struct world_id *world);
