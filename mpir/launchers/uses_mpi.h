/* Tells the processes that use MPI from the wrappers and helpers around them. */
#pragma once

#include "mpir/launchers/proc_tree.h"

bool proc_maps_mpi(struct proc *proc);

/* Whether MPI was linked statically into its executable. Reads that file, once. */
bool proc_embeds_mpi(struct proc *proc);
