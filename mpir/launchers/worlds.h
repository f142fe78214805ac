/* Seats the processes under one launcher in their worlds. */
#pragma once

#include "mpir/launchers/job.h"
#include "mpir/launchers/launcher.h"

struct world {
    struct seat seat; /* of the first rank that was found */
    struct proc *daemon; /* of that rank */
    GArray *ranks; /* of struct job_rank, whose `world` and `parent` are not filled in */
};

/* Of struct world, oldest first; the array owns them. `top` is the launcher, or a daemon that has none here.
 */
GPtrArray *worlds_find(const struct launcher *launcher, struct proc *top);

struct job_rank rank_here(struct proc *proc, int world_rank, bool has_mpi);
