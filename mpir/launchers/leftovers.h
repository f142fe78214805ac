/* Finds the processes for which a launcher waits after its ranks have ended. A launcher reads the ranks'
 * output until every process that has inherited it has closed it. */
#pragma once

#include "mpir/launchers/job_root.h"

struct leftover_process {
    struct proc *proc;
    int rank; /* the one whose variables it has inherited, and the size of that world; -1 when unknown */
    int world_size;
    GArray *fds; /* of int: the descriptors through which it holds the job's output */
};

/* Returns a new array of struct leftover_process, parents first. `daemons` are the job's on this node. */
GArray *leftovers_find(struct job_root root, const GPtrArray *daemons);

/* Fills the empty table of a job whose ranks have all ended. The size is -1 when unknown. */
void leftovers_list_ended_ranks(struct job *job, int world_size);
