/* A running job, on this machine or on several nodes, which can be inspected any number of times. */
#pragma once

#include "cluster/agent_requests.h"
#include "cluster/remote_options.h"
#include "mpir/launchers/task_to_rank.h"
#include "scheduler/host_pid.h"

static inline bool job_is_multinode(const struct job *job)
{
    return job->local_job || !job->pid;
}

struct live_job;

/* Opens the job that `pid` starts, launches or is a rank of. It contacts no other node yet. */
struct live_job *live_job_open(pid_t pid, const struct remote_options *remote, GError **error);

/* Takes ownership of a job from job_find_multinode() or job_list(), or of one with only a `scheduler_id`. */
struct live_job *live_job_new(struct job *job, const struct remote_options *remote);
void live_job_free(struct live_job *live_job);
DEFINE_SCOPED(live_job)

/* Ends the agents, and leaves the open ranks and binaries to the exit, which releases them far faster. */
void live_job_free_before_exit(struct live_job *live_job);

/* The job as it was last found. The next call may replace it. Its ranks are in the launcher's order, whereas
 * those of snapshots are in MPI's. */
const struct job *live_job_get_job(const struct live_job *live_job);

/* What is known so far about which MPI rank each of that job's processes has. */
const struct rank_order *live_job_rank_order(const struct live_job *live_job);

/* Finds the job's ranks on all nodes. The next call uses them without searching again. */
bool live_job_find_ranks(struct live_job *live_job, GError **error);

/* Where the launcher runs of a job that has no process on this machine. Its ranks must have been found. */
struct host_pid live_job_launcher(const struct live_job *live_job);

/* Returns a snapshot with only the process table, in which every rank is unread. It stops no rank. */
struct snapshot *live_job_list_ranks(struct live_job *live_job, GError **error);

/* Ranks come and go, so each inspection finds them again. Fails with ERROR_GONE once the job has ended. */
struct snapshot *live_job_inspect(struct live_job *live_job, const struct collect_options *options,
                                  GError **error);

/* Like node_set_broadcast(), but returns NULL for a job that is not known to span nodes. */
GHashTable *live_job_broadcast(struct live_job *live_job, enum agent_method method, GVariant *arguments);

/* Signals the ranks on every node that replies, but not those of other jobs that are connected to this one.
 * Fails if a rank did not get the signal. Signal 0 only tests that. */
bool live_job_signal(struct live_job *live_job, int number, GError **error);

/* Learns the queue layout of the job's MPI library. Returns the path of its file, which the caller frees. */
char *live_job_learn(struct live_job *live_job, bool trust, GError **error);
