/* The part of a multi-node job that runs on this node, and what its processes show about the other nodes. */
#pragma once

#include "common/node.h"
#include "mpir/launchers/job_root.h"

/* The strings are interned. */
struct local_job {
    const char *key; /* see job_key.h. NULL for a scheduler's launcher that has no task on this node */
    const struct launcher *launcher;
    pid_t launcher_pid; /* 0 unless the launcher runs on this node */
    bool is_trusted; /* it belongs to this user or to root, so we may run the commands that it names */
    bool has_recorder;
    GPtrArray *worlds; /* of struct world. Only the ranks that are RANK_PRESENT are valid */
    bool is_exhaustive; /* no other process here can be one of its ranks. Only local_job_find() sets it */

    int node_count; /* how many nodes have the launcher's processes; 0 if this node does not know */
    bool in_node_count; /* this node is one of them */
    GArray *other_nodes; /* of struct node: those on which the job has started a daemon */
    const char *allocation; /* the scheduler's job that started the daemons, as in struct node; or NULL */
    const char *allocated_nodes; /* that job's nodes, as a host list such as "n[1-4],m7" */
};

/* Takes ownership of `worlds`. */
struct local_job *local_job_new(const struct launcher *launcher, const char *key, GPtrArray *worlds);

/* Returns NULL for a job that runs on this node alone. `worlds` is what rank_search() found for `root`. */
struct local_job *local_job_of(struct job_root root, GPtrArray *worlds);

/* Finds this node's part of the job with a key. The result may be empty, but is never NULL. `launcher_pid` is
 * 0 unless the launcher is known to run here. */
struct local_job *local_job_find(const char *key, pid_t launcher_pid);

/* Returns the topmost process of that part, or NULL. The key must name a known launcher. */
struct proc *local_job_find_root(const char *key, pid_t launcher_pid, struct proc_table *table);

void local_job_free(struct local_job *local);
