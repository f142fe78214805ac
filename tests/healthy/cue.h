/* A program stays in the state that it shows until the file `cue` exists. It makes the file `ready` once
 * there. */
#pragma once

#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

static inline int has_cue(void)
{
    if (access("ready", F_OK) != 0)
        close(creat("ready", 0600));
    return access("cue", F_OK) == 0;
}

static inline void await_cue(void)
{
    while (!has_cue())
        usleep(10000);
}

/* Collective, so that all ranks leave a loop in the same round. */
static inline int all_have_cue(void)
{
    int has = has_cue();
    MPI_Allreduce(MPI_IN_PLACE, &has, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    return has;
}
