/* A job that spans nodes: following its leads to all of them, and looking at them all. */
#pragma once

#include "cluster/remote_options.h"
#include "collect/collect.h"
#include "scheduler/host_pid.h"

struct multinode;

/* `job` has a branch or a step. It stays the caller's, and its ranks are replaced whenever they are found. */
struct multinode *multinode_new(struct job *job, struct rank_cache *rank_cache,
                                const struct remote_options *remote, GError **error);
void multinode_free(struct multinode *multinode);

/* Fails when no node has a rank. */
bool multinode_find_ranks(struct multinode *multinode, GError **error);

/* As far as the last find, or else Slurm's controller, tells. */
struct host_pid multinode_launcher(const struct multinode *multinode);

/* Of the ranks as they were last found. */
struct snapshot *multinode_list_ranks(const struct multinode *multinode);

/* Every node has ended its look, or been given up, when this returns. */
struct snapshot *multinode_inspect(struct multinode *multinode, const struct collect_options *options,
                                   GError **error);

/* Asks each node, this one too, one of the verbs of cluster/agent_requests.h. Maps the name of each that
 * answered to its result. Consumes floating arguments. `timeout_factor` multiplies the timeout. */
GHashTable *multinode_broadcast(struct multinode *multinode, const char *method, GVariant *arguments,
                                int timeout_factor);

/* Signals the ranks of the worlds that were last found, on every node that answers. Fails if one does not,
 * or if a rank cannot be signalled. */
bool multinode_signal(struct multinode *multinode, int number, GError **error);

/* Fails if some node did not answer the last question, and names it. */
bool multinode_check_reachable(const struct multinode *multinode, GError **error);
