/* Finds, inspects and signals the ranks of a job that spans several nodes. */
#pragma once

#include "cluster/node_set.h"
#include "scheduler/host_pid.h"

struct multinode {
    struct job *job;
    struct node_set *node_set;
    struct proctable_merger *merger;
    const char *allocation; /* its id, if a scheduler had to be asked for the job */
    bool has_inspected;
};

/* `job` must have a `local_job` or a `scheduler_id`. The caller keeps it, and its ranks are replaced each
 * time that they are found. */
struct multinode *multinode_new(struct job *job, struct rank_cache *rank_cache,
                                const struct remote_options *remote, GError **error);
void multinode_free(struct multinode *multinode);

/* Fails if no node has a rank. */
bool multinode_find_ranks(struct multinode *multinode, GError **error);

/* Where the launcher runs, according to the latest replies or else to the scheduler. */
struct host_pid multinode_launcher(const struct multinode *multinode);

/* When this returns, every node has finished its inspection or has been given up. */
struct snapshot *multinode_inspect(struct multinode *multinode, const struct collect_options *options,
                                   GError **error);

/* Signals the ranks of the worlds that were last found, on every node that replies. Fails if a node does not
 * reply, or if a rank cannot be signalled. */
bool multinode_signal(struct multinode *multinode, int number, GError **error);

/* Like local_ranks_learn(), but on every node, since each may have its own libraries and cache. */
char *multinode_learn(struct multinode *multinode, bool trust, GError **error);
