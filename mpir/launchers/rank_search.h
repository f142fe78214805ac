/* Seats the processes under one launcher in their worlds. */
#pragma once

#include "mpir/launchers/job.h"
#include "mpir/launchers/job_root.h"

struct world {
    struct rank_env env; /* of the first rank that was found */
    struct proc *daemon; /* of that rank */
    GArray *ranks; /* of struct job_rank, whose `world` and `parent` are not filled in */
};

/* Of struct world, oldest first; the array owns them. The daemons that fit `key`, which may be NULL, count
 * along with those below the origin. `ret_is_exhaustive`, unless NULL, tells that no other process here can
 * be a rank. */
GPtrArray *rank_search(struct job_root root, const char *key, bool *ret_is_exhaustive);

bool seats_share_world(const struct rank_env *a, const struct rank_env *b);

struct job_rank job_rank_of_proc(struct proc *proc, int world_rank, bool has_mpi);
