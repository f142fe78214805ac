/* Rank 1 moves much data in a collective, and then tells rank 2, which has none, to enter it. Programs count
 * on such calls not to synchronise, as they count on small sends being buffered. */
#pragma once

#include "cue.h"
#include "slow_type.h"

enum { BYTES = 32 << 20 };
static char data[2 * BYTES];

static inline void repeat_with_late_member(void (*collective)(int rank))
{
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    do {
        if (rank == 2)
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        collective(rank);
        if (rank == 1)
            MPI_Send(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD);
    } while (!all_have_cue());
}
