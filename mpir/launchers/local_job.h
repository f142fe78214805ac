/* What one machine has of a job that spans several, and the leads from there to the others. */
#pragma once

#include "mpir/launchers/job_root.h"

/* A node on which the job has started a daemon. */
struct lead {
    const char *host; /* interned, and unchecked */
    GStrv shell; /* the command by which the job reaches it, up to the host's name; NULL when unknown */
    bool is_foreign; /* another user's process has chosen the shell */
    bool is_launchers; /* it leads back to the launcher, perhaps under another name than that goes by */
};

/* An array that owns its leads. */
GArray *leads_new(void);

struct branch {
    const char *key; /* interned, like all texts here; NULL for an srun that has no task on this machine */
    const struct launcher *launcher;
    pid_t launcher_pid; /* 0 unless it runs here */
    bool is_ours; /* it belongs to the invoking user or to root, so we may run the commands that it names */
    bool prepared;
    GPtrArray *worlds; /* of struct world. Only ranks that are RANK_HERE mean anything */
    bool is_thorough; /* no other process here can be one of its ranks. Only branch_find() tells */

    int node_count; /* how many machines the launcher's processes are on; 0 when that is not told here */
    bool is_counted; /* this is one of them */
    GArray *leads;
    const char *allocation; /* the id of the Slurm job through which its daemons were started, or NULL */
    const char *allocated_nodes; /* as a host list of Slurm's */
};

/* NULL for a job that is wholly on this machine. `worlds` are the origin's. */
struct branch *branch_of(struct origin origin, GPtrArray *worlds);

/* Never NULL, but perhaps empty. `launcher_pid` is 0 unless the launcher is known to run here. */
struct branch *branch_find(const char *key, pid_t launcher_pid);

void branch_free(struct branch *branch);
