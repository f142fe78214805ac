/* The jobs and steps that Slurm names. Each function waits for at most `timeout` seconds a command. */
#pragma once

#include "mpir/launchers/job.h"
#include "scheduler/host_pid.h"

#define SLURM_TARGET "slurm:"

/* Texts are interned. */
struct allocation {
    const char *job; /* as a branch's `allocation`: its plain id, also for a task of an array */
    const char *selected; /* the plain id, with the step if one was named */
    const char *nodes; /* a host list */
    struct host_pid srun; /* of the step, if one was named */
};

/* `name` is JOB or JOB.STEP. */
bool steps_resolve(const char *name, double timeout, struct allocation *ret, GError **error);

/* False also when the controller does not tell. `id` is an allocation's. */
bool steps_job_has_ended(const char *id, double timeout);

/* The step that an srun on this machine runs. */
bool steps_resolve_srun(pid_t srun, double timeout, struct allocation *ret, GError **error);

/* Adds the user's steps to `jobs`, but for those which are there already. Nothing where there is no Slurm. */
void steps_add_jobs(GPtrArray *jobs, double timeout);

/* A node, and the job or component through which an srun gets there. Both are interned. */
struct berth {
    const char *host, *allocation;
};

/* Of struct berth: the nodes in a host list, or all those of a heterogeneous job. */
GArray *steps_list_berths(const char *id, const char *nodes, double timeout, GError **error);
