/* Which MPI job `slurm:JOB[.STEP]` means. A step is an MPI job itself, or runs the daemons of an mpiexec, or
 * runs that mpiexec. Only its nodes know. */
#pragma once

#include <glib.h>

/* Interned. The key of the one job in the nodes' results of the verb `within`. NULL with an error when there
 * are several, and without one when there is none. `target` is for the error. */
const char *within_choose(GHashTable *results, const char *target, GError **error);
