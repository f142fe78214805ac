/* A live job, here and on other nodes, for as many looks as are wanted. */
#pragma once

#include "cluster/remote_options.h"
#include "collect/collect.h"
#include "mpir/launchers/rank_order.h"
#include "scheduler/host_pid.h"

struct live_job;

/* Of the job that `pid` starts, launches or is a rank of. It asks no other node yet. `remote` may be NULL. */
struct live_job *live_job_open(pid_t pid, const struct remote_options *remote, GError **error);

/* Takes over the job, which job_find_multinode() or job_list() gave, or which has only a `step`. */
struct live_job *live_job_new(struct job *job, const struct remote_options *remote);
void live_job_free(struct live_job *live_job);
DEFINE_SCOPED(live_job)

/* The job as it was last found, in the launcher's order. The next call on the survey may replace it.
 * Snapshots are in MPI's order. */
const struct job *live_job_get_job(const struct live_job *live_job);

/* What is known so far of the MPI ranks of live_job_get_job()'s processes. */
const struct rank_order *live_job_rank_order(const struct live_job *live_job);

/* Fills in the ranks of live_job_get_job(), on all nodes. The next call need not find them again. */
bool live_job_find_ranks(struct live_job *live_job, GError **error);

/* Where the launcher of a job that has been found runs. */
struct host_pid live_job_launcher(const struct live_job *live_job);

/* The process table alone, with every rank unread. It stops no rank. */
struct snapshot *live_job_list_ranks(struct live_job *live_job, GError **error);

/* Ranks come and go, so each look finds them anew. Fails with ERROR_GONE once the job has ended. */
struct snapshot *live_job_inspect(struct live_job *live_job, const struct collect_options *options,
                                  GError **error);

/* Asks every node, this one too, a verb of cluster/agent_requests.h, and maps each host that answers to its
 * result. NULL for a job that has not been found on other nodes. Consumes floating arguments. */
GHashTable *live_job_broadcast(struct live_job *live_job, const char *method, GVariant *arguments);

/* Signals the ranks on every node that answers, but not those of other jobs that are joined to this one.
 * Fails if a rank did not get it. Signal 0 only tests that. */
bool live_job_signal(struct live_job *live_job, int number, GError **error);

/* Learns the layout of the job's MPI library. Returns where it is kept, which the caller frees. */
char *live_job_learn(struct live_job *live_job, bool trust, GError **error);
