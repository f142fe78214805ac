/* A live job, here and on other nodes, for as many looks as are wanted. */
#pragma once

#include "cluster/host_pid.h"
#include "cluster/remote_options.h"
#include "collect/collect.h"
#include "mpir/launchers/numbering.h"

struct survey;

/* Of the job that `pid` starts, launches or is a rank of. It asks no other node yet. `reach` may be NULL. */
struct survey *survey_open(pid_t pid, const struct reach_options *reach, GError **error);

/* Takes over the job, which job_find_spread() or job_list() gave, or which has only a `step`. */
struct survey *survey_new(struct job *job, const struct reach_options *reach);
void survey_free(struct survey *survey);
DEFINE_SCOPED(survey)

/* The job as it was last found, in the launcher's order. The next call on the survey may replace it.
 * Snapshots are in MPI's order. */
const struct job *survey_job(const struct survey *survey);

/* What is known so far of the MPI ranks of survey_job()'s processes. */
const struct numbering *survey_numbering(const struct survey *survey);

/* Fills in the ranks of survey_job(), on all nodes. The next call need not find them again. */
bool survey_find(struct survey *survey, GError **error);

/* Where the launcher of a job that has been found runs. */
struct whereabouts survey_launcher(const struct survey *survey);

/* The process table alone, with every rank unread. It stops no rank. */
struct snapshot *survey_table(struct survey *survey, GError **error);

/* Ranks come and go, so each look finds them anew. Fails with ERROR_GONE once the job has ended. */
struct snapshot *survey_look(struct survey *survey, const struct collect_options *options, GError **error);

/* Asks every node, this one too, a verb of cluster/agent_requests.h, and maps each host that answers to its
 * result. NULL for a job that has not been found on other nodes. Consumes floating arguments. */
GHashTable *survey_ask(struct survey *survey, const char *verb, GVariant *arguments);

/* Signals the ranks on every node that answers, but not those of other jobs that are joined to this one.
 * Fails if a rank did not get it. Signal 0 only tests that. */
bool survey_signal(struct survey *survey, int number, GError **error);

/* Learns the layout of the job's MPI library. Returns where it is kept, which the caller frees. */
char *survey_learn(struct survey *survey, bool trust, GError **error);
