/* What /proc tells of Slurm's steps on this machine. */
#pragma once

#include "mpir/launchers/launcher.h"

/* What the key of a step has before its id. */
#define SLURM_KEY "slurm "

/* Ends the id of a heterogeneous job's allocation. The number of a component may follow it. */
#define SLURM_COMPONENT_MARK "+"

extern const struct launcher slurm_launcher;

/* The key of the step in which a process runs, such as "slurm 12.0" or "slurm 12.batch"; else NULL. */
const char *slurm_step_above(struct proc *proc);

/* Maps the key of each MPI job that has a process here in `selected`, which is "JOB" or "JOB.STEP", to the id
 * of one such step, a numbered one if it can. Both are interned. */
GHashTable *slurm_find_mpi_jobs(const char *selected);
