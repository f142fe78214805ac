/* Finds Slurm's steps on this machine in /proc. debugger-shim/scheduler/slurm/ asks Slurm itself. */
#pragma once

#include "mpir/launchers/launcher.h"

/* What comes before the id of a job or step, in a job key and in a target. */
#define SLURM_KEY "slurm "
#define SLURM_TARGET "slurm:"

/* This ends the id of a heterogeneous job's allocation. The number of a component may follow it. */
#define SLURM_COMPONENT_MARK "+"

extern const struct launcher slurm_launcher;

/* Returns the key of the step in which a process runs, such as "slurm 12.0" or "slurm 12.batch"; or NULL. */
const char *slurm_step_above(struct proc *proc);

/* Maps the key of each MPI job that has a process here inside `target` to the target of its step. A numbered
 * step is preferred, since that belongs to the one job alone. Both strings are interned. */
GHashTable *slurm_find_mpi_jobs(const char *target);
