/* A library with a few of MPI's names and handles of its own. With -DPROFILING it has PMPI_ names too, as
 * an MPI has; without, it is like the stubs that serial builds of solvers carry. */
#include "serial_mpi.h"

#ifdef PROFILING
#pragma weak PMPI_Init = MPI_Init
#pragma weak PMPI_Sendrecv = MPI_Sendrecv
#endif

int MPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return SERIAL_MARK;
}

int MPI_Sendrecv(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,
                 long l)
{
    long digits[] = { a, b, c, d, e, f, g, h, i, j, k, l };
    int in_place = 0;
    for (int place = 0; place < 12; place++)
        in_place += digits[place] == place + 1;
    return in_place;
}
