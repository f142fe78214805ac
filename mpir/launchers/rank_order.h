/* Puts a job's processes in the order of their MPI ranks. A job's table is in the order of the launcher's
 * task numbers, which are only a first guess at those. */
#pragma once

#include "mpir/launchers/job.h"

/* What a process's MPI says of it. */
struct mpi_rank {
    int rank; /* in its world; -1 when unknown */
    int size; /* of its world; 0 when unknown */
};

/* It remembers the ranks of processes that have ended. A `task` is an index into the job's table. */
struct rank_order;

struct rank_order *rank_order_new(void);
void rank_order_free(struct rank_order *rank_order);
DEFINE_SCOPED(rank_order)

void rank_order_set(struct rank_order *rank_order, const struct job *job, guint task,
                    struct mpi_rank mpi_rank);
struct mpi_rank rank_order_get(const struct rank_order *rank_order, const struct job *job, guint task);

/* Whether some process has loaded MPI and has not told its rank. */
bool rank_order_is_incomplete(const struct rank_order *rank_order, const struct job *job);

/* Of int: for each rank, its task. In a world whose task numbers are known to differ from its ranks nothing
 * is guessed, so a rank that no process is known to have gets -1. */
GArray *rank_order_tasks(const struct rank_order *rank_order, const struct job *job);

/* A copy of the job's table in that order, in which a rank without a task is RANK_UNREAD. */
struct job *rank_order_apply(const struct rank_order *rank_order, const struct job *job);
