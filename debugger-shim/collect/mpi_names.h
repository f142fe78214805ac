/* Names the MPI that a rank has loaded, and the launcher that has started it. */
#pragma once

#include "mpir/launchers/job.h"
#include "snapshot/snapshot.h"
#include "target/process.h"

/* Sets the rank's `mpi_name` and `mpi_library`, as far as they can be read. */
void mpi_names_read_library(struct rank *rank, struct process *process);

/* Fills in the snapshot's `launcher`. */
void mpi_names_read_launcher(struct snapshot *snapshot, const struct job *job);
