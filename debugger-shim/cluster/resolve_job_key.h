/* Works out the key that selects a job's processes on its nodes. A scheduler's step may be an MPI job itself,
 * or run an mpiexec, or run the daemons of one. Only its nodes can say which, so they are asked. */
#pragma once

#include "cluster/node_set.h"

/* Sets the set's `job_key`. If it has to ask a scheduler, it also adds the allocation's nodes to the set, and
 * stores the allocation's id in `allocation_ret`. It fails unless there is exactly one MPI job. */
bool resolve_job_key(struct node_set *set, const struct job *job, const char **allocation_ret,
                     GError **error);
