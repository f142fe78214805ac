/*
 * What differs between launchers. The user runs a launcher; on each machine a daemon, which may be the
 * launcher itself, forks the ranks and tells each its seat through the environment.
 */
#pragma once

#include "mpir/launchers/command_edit.h"
#include "mpir/launchers/proc_tree.h"

enum launcher_role {
    ROLE_NONE = 0,
    ROLE_LAUNCHER = 1 << 0,
    ROLE_DAEMON = 1 << 1,
};

enum {
    /* To end by itself once its ranks are killed. Open MPI takes up to 2 s, and may crash if it is asked to
     * end meanwhile. */
    LAUNCHER_SELF_EXIT_MS = 3000,
    /* From SIGTERM to SIGKILL, for it to end remote ranks and remove its files. */
    LAUNCHER_GRACE_MS = 3000,
};

/* A number that the launcher does not tell is -1. */
struct rank_env {
    const char *world; /* interned; tells apart the worlds under one launcher. May be NULL */
    bool spawned;
    const char *parent_world; /* interned; the world of the rank that spawned this one. May be NULL */
    int parent_rank; /* counts only with a parent_world */
    int rank;
    int size;
    int local_size; /* how many of the world's ranks this daemon starts */
};

struct launcher {
    const char *name;
    const char *command_pattern; /* a regular expression for the names by which users run it */
    /* It starts any program, so what it started is an MPI job only once MPI is loaded. */
    bool general_purpose;
    /* The roles, or-ed together, that a process has in this launcher. */
    unsigned (*roles)(struct proc *proc);
    /* False when `daemon` gave `proc` no seat. The process need not be its child. */
    bool (*read_rank_env)(struct proc *daemon, struct proc *proc, struct rank_env *ret);
    /* Whether a daemon works for a launcher. NULL where daemons descend from their launcher. */
    bool (*is_daemon_of)(struct proc *daemon, struct proc *launcher);
    /* Gets the additions, which are in the launcher's environment already, past its options to the ranks. */
    void (*forward_env)(struct command_edit *command);

    /* These three are regular expressions, for the command line of a daemon or of the shell that starts one.
     */
    const char *daemon_pattern; /* the word with which a daemon's own command begins */
    const char *contact_pattern; /* its group is what ties the daemon to its job. NULL if only one machine can
                                    be seen */
    const char
        *node_count_pattern; /* its group is the number of machines, the launcher's included. May be NULL */
    /* The contact of a daemon whose command line does not tell it, else NULL. The member may be NULL too. */
    char *(*read_contact)(struct proc *daemon);
    /* The remote shell that a launcher or daemon was told to use, else NULL. The member may be NULL too. */
    GStrv (*remote_shell)(struct proc *proc);
    /* The options, up to a NULL, that start one process on each host of a list that follows them. May be
     * NULL. */
    const char *const *one_per_host_options;
};

/* In the environment of the commands through which we reach other nodes. They are nobody's job. */
#define AGENT_VARIABLE "MPIWHY_TRANSPORT"

extern const struct launcher hydra_launcher, openmpi_launcher, slurm_launcher, generic_launcher;

/* All but the generic one, up to a NULL. */
extern const struct launcher *const launchers[];

/* The launcher in which a process has a role, else NULL. */
const struct launcher *launcher_of(struct proc *proc, unsigned *ret_roles);

/* Fills in the parent of a process that Open MPI spawned, under whichever launcher. */
void openmpi_read_parent(struct proc *proc, struct rank_env *env);

/* Whether a process was told how to reach a PMI or PMIx server. */
bool launcher_has_pmi_address(struct proc *proc);
