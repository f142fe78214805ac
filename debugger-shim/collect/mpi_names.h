/* Names the MPI that a rank has loaded, and the launcher that has started it. */
#pragma once

#include "mpir/launchers/job.h"
#include "snapshot/snapshot.h"
#include "target/process.h"

/* Sets the rank's `mpi_name` and `mpi_library`, as far as they can be read. */
void mpi_names_read_library(struct rank *rank, struct process *process);

/* Whether the path of a loaded library contains `name`. */
bool mpi_names_has_loaded(struct process *process, const char *name);

/* Whether the rank's MPI and its launcher have no protocol in common, so that it can only be a singleton. */
bool mpi_names_cannot_reach_launcher(struct process *process);

/* Fills in the snapshot's `launcher`. */
void mpi_names_read_launcher(struct snapshot *snapshot, const struct job *job);
