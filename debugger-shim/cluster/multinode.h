/* A job that spans nodes: following its leads to all of them, and looking at them all. */
#pragma once

#include "cluster/host_pid.h"
#include "cluster/remote_options.h"
#include "collect/collect.h"

struct cluster;

/* `job` has a branch or a step. It stays the caller's, and its ranks are replaced whenever they are found. */
struct cluster *cluster_new(struct job *job, struct collector *collector, const struct reach_options *reach,
                            GError **error);
void cluster_free(struct cluster *cluster);

/* Fails when no node has a rank. */
bool cluster_find(struct cluster *cluster, GError **error);

/* As far as the last find, or else Slurm's controller, tells. */
struct whereabouts cluster_launcher(const struct cluster *cluster);

/* Of the ranks as they were last found. */
struct snapshot *cluster_table(const struct cluster *cluster);

/* Every node has ended its look, or been given up, when this returns. */
struct snapshot *cluster_look(struct cluster *cluster, const struct collect_options *options, GError **error);

/* Asks each node, this one too, one of the verbs of cluster/agent_requests.h. Maps the name of each that
 * answered to its result. Consumes floating arguments. `patience` multiplies the timeout. */
GHashTable *cluster_ask(struct cluster *cluster, const char *verb, GVariant *arguments, int patience);

/* Signals the ranks of the worlds that were last found, on every node that answers. Fails if one does not,
 * or if a rank cannot be signalled. */
bool cluster_signal(struct cluster *cluster, int number, GError **error);

/* Fails if some node did not answer the last question, and names it. */
bool cluster_check_silence(const struct cluster *cluster, GError **error);
