/* Puts a job's processes in the order of their MPI ranks. A job's process table is in the order of the
 * launcher's task numbers, which are only a first guess at the ranks. A `task` is an index into that table.
 */
#pragma once

#include "mpir/launchers/job.h"

/* What MPI_Comm_rank and MPI_Comm_size would return for a process's MPI_COMM_WORLD. */
struct mpi_rank {
    int rank; /* -1 if unknown */
    int size; /* 0 if unknown */
};

/* The MPI rank of each task, as far as it is known. It is remembered after the process has exited. */
struct rank_order;

struct rank_order *rank_order_new(void);
void rank_order_free(struct rank_order *order);
DEFINE_SCOPED(rank_order)

void rank_order_set(struct rank_order *order, const struct job *job, guint task, struct mpi_rank mpi_rank);
struct mpi_rank rank_order_get(const struct rank_order *order, const struct job *job, guint task);

/* Whether some process has loaded MPI, but its rank is still unknown. */
bool rank_order_is_incomplete(const struct rank_order *order, const struct job *job);

/* Returns a new array of int: the task of each rank. If a world's task numbers are known to differ from its
 * ranks, nothing is guessed there, and a rank that no process is known to have gets -1. */
GArray *rank_order_tasks(const struct rank_order *order, const struct job *job);

/* Returns a copy of the job with its table in that order. A rank without a task is RANK_UNREAD. */
struct job *rank_order_apply(const struct rank_order *order, const struct job *job);
