/* Reads which rank MPI has given a process, and puts a snapshot's ranks in that order. */
#pragma once

#include "collect/collect.h"
#include "mpir/launchers/task_to_rank.h"

/* Finds the rank in the recorder's tables, or else in the library's communicators. `first` is the number that
 * the queues give to the first rank of their world. */
struct mpi_rank mpi_rank_of(const struct rank_queues *queues, int first);

/* Reads the rank of a local process without stopping it. If `library` is NULL, only the recorder is read. */
struct mpi_rank mpi_rank_read(const struct job_rank *listed, struct rank_cache *rank_cache,
                              const struct reader_options *library);

/* These take a snapshot that is still in the launcher's order, in which a position is called a task. The
 * first enters its ranks in `rank_order`. */
void mpi_ranks_record(const struct snapshot *snapshot, const struct job *job, struct rank_order *rank_order);
void mpi_ranks_reorder(struct snapshot *snapshot, const struct job *job, const struct rank_order *rank_order);
