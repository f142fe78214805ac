/* Reads which rank a process's MPI gives it, and puts a snapshot's ranks in that order. */
#pragma once

#include "collect/collect.h"
#include "mpir/launchers/rank_order.h"

/* By the record, else by the library's communicators. `first` is the number that the queues give to the first
 * rank of their world. */
struct mpi_rank mpi_rank_of(const struct rank_queues *queues, int first);

/* Of a process on this machine, which is not stopped. With NULL for `library`, only a recorder is asked. */
struct mpi_rank mpi_rank_read(const struct job_rank *listed, struct rank_cache *rank_cache,
                              const struct reader_options *library);

/* Both take a snapshot that is still in the order of the job's table. */
void mpi_ranks_record(const struct snapshot *snapshot, const struct job *job, struct rank_order *rank_order);
void mpi_ranks_reorder(struct snapshot *snapshot, const struct job *job, const struct rank_order *rank_order);
