/* What Slurm's controller tells through its commands. Each function waits for at most `timeout` seconds a
 * command. Texts are interned. */
#pragma once

#include "scheduler/host_pid.h"

/* A job, or one component of a heterogeneous job. */
struct slurm_job {
    const char *id; /* for people: 12, or 12_7 for a task of an array */
    const char *plain_id; /* the number by which its tasks know it */
    const char *filed_under; /* the number for which scontrol lists its steps */
    int component; /* -1 unless the job is heterogeneous */
    const char *state, *nodes;
};

/* The components of a heterogeneous one are joined. */
struct step {
    const char *id, *name, *nodes;
    const struct slurm_job *job;
    int tasks;
    struct host_pid srun;
};

/* Of struct slurm_job. The options are squeue's. Fails with ERROR_GONE for an id that Slurm has forgotten. */
GArray *slurm_list_jobs(const char *which, const char *states, double timeout, GError **error);

/* Of struct step, which point into `jobs`. Those of our agents are left out. */
GArray *slurm_list_steps(const GArray *jobs, double timeout, GError **error);

/* The names in a host list such as node[1-3]. The caller frees them. */
GStrv slurm_expand_hosts(const char *list, double timeout, GError **error);

/* One host list of two. The first may be NULL. */
const char *host_lists_join(const char *some, const char *more);
