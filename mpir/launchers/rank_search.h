/* Finds the ranks that one launcher has started on this node, and sorts them into worlds. */
#pragma once

#include "mpir/launchers/job_root.h"

/* Returns an array that owns its struct worlds, the oldest first. It searches the daemons below `root`, and
 * those that match `key` unless that is NULL. `ret_is_exhaustive`, which may be NULL, says that no other
 * process on this node can be a rank. */
GPtrArray *rank_search(struct job_root root, const char *key, bool *ret_is_exhaustive);

/* Returns a new array of the daemons that rank_search() searches. Their table owns them. */
GPtrArray *rank_search_daemons(struct job_root root, const char *key);

struct job_rank job_rank_of_proc(struct proc *proc, int world_rank, bool has_mpi);
