/* What Slurm's controller tells of jobs and steps. Each function waits for at most `timeout` seconds a
 * command. */
#pragma once

#include "mpir/launchers/job.h"

#define SLURM_TARGET "slurm:"

/* Texts are interned. */
struct allocation {
    const char *job; /* its plain id, also for a task of an array */
    const char *selected; /* that, with the step if one was named */
    const char *nodes; /* a host list */
};

/* `name` is JOB or JOB.STEP. */
bool steps_resolve(const char *name, double timeout, struct allocation *ret, GError **error);

/* The step that an srun on this machine runs. */
bool steps_resolve_srun(pid_t srun, double timeout, struct allocation *ret, GError **error);

/* Adds the user's steps to `jobs`, but for those which are there already. Nothing where there is no Slurm. */
void steps_add_jobs(GPtrArray *jobs, double timeout);

/* The names in a host list such as node[1-3]. The caller frees them. */
GStrv steps_expand_hosts(const char *list, double timeout, GError **error);
