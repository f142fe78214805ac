/* Runs squeue and scontrol, and parses their output. Each function waits at most `timeout` seconds for each
 * command. All strings are interned. */
#pragma once

#include "scheduler/scheduler.h"

/* The name of our agents' steps in Slurm's lists. */
#define AGENT_STEP_NAME "mpiwhy-agent"

/* A job, or one component of a heterogeneous job. */
struct slurm_job {
    const char *id; /* as users write it: 12, or 12_7 for a task of an array */
    const char *plain_id; /* the number in its tasks' SLURM_JOB_ID */
    const char *scontrol_id; /* the number under which scontrol lists its steps */
    int component; /* -1 unless the job is heterogeneous */
    const char *state, *nodes;
};

/* The components of a heterogeneous step are joined into one. */
struct slurm_step {
    const char *id, *name, *nodes;
    const struct slurm_job *job;
    int tasks;
    struct host_pid srun;
};

/* Returns an array of struct slurm_job. `selection` and `states` are options of squeue. It fails with
 * ERROR_GONE for an id that Slurm has forgotten. */
GArray *slurm_list_jobs(const char *selection, const char *states, double timeout, GError **error);

/* Returns an array of struct slurm_step, which point into `jobs`. Our agents' steps are left out. */
GArray *slurm_list_steps(const GArray *jobs, double timeout, GError **error);

/* Returns the names in a host list such as node[1-3]. The caller frees them. */
GStrv slurm_expand_hosts(const char *list, double timeout, GError **error);

/* Returns the file that gets a batch job's error output, if it belongs to the job's user. Else NULL. */
const char *slurm_find_log(const char *id, double timeout);

/* Joins two host lists. The first may be NULL. */
const char *slurm_join_hosts(const char *first, const char *second);
