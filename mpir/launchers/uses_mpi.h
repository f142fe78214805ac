/* Distinguishes the processes that use MPI from the wrappers and helpers around them. */
#pragma once

#include "mpir/launchers/proc_tree.h"

/* Whether the process has loaded an MPI shared library. */
bool proc_maps_mpi(struct proc *proc);

/* Whether MPI was linked statically into its executable. Each executable is read only once. */
bool proc_embeds_mpi(struct proc *proc);
