/* What one machine has of a job that spans several, and the leads from there to the others. */
#pragma once

#include "mpir/launchers/job_root.h"

/* A node on which the job has started a daemon. */
struct remote_host {
    const char *host; /* interned, and unchecked */
    GStrv shell; /* the command by which the job reaches it, up to the host's name; NULL when unknown */
    bool is_untrusted; /* another user's process has chosen the shell */
    bool is_launcher_host; /* it leads back to the launcher, perhaps under another name than that goes by */
};

/* An array that owns its leads. */
GArray *remote_hosts_new(void);

struct local_job {
    const char *key; /* interned, like all texts here; NULL for an srun that has no task on this machine */
    const struct launcher *launcher;
    pid_t launcher_pid; /* 0 unless it runs here */
    bool
        is_trusted; /* it belongs to the invoking user or to root, so we may run the commands that it names */
    bool has_recorder;
    GPtrArray *worlds; /* of struct world. Only ranks that are RANK_PRESENT mean anything */
    bool is_exhaustive; /* no other process here can be one of its ranks. Only local_job_find() tells */

    int node_count; /* how many machines the launcher's processes are on; 0 when that is not told here */
    bool in_node_count; /* this is one of them */
    GArray *remote_hosts;
    const char *allocation; /* the id of the Slurm job through which its daemons were started, or NULL */
    const char *allocated_nodes; /* as a host list of Slurm's */
};

/* NULL for a job that is wholly on this machine. `worlds` are the origin's. */
struct local_job *local_job_of(struct job_root root, GPtrArray *worlds);

/* Never NULL, but perhaps empty. `launcher_pid` is 0 unless the launcher is known to run here. */
struct local_job *local_job_find(const char *key, pid_t launcher_pid);

void local_job_free(struct local_job *local);
