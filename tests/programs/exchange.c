/* A healthy job of two ranks, with a function to stop in. */
#include <mpi.h>
#include <stdio.h>

static int exchange(int rank)
{
    int theirs;
    MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank, 0, &theirs, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return theirs;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("rank %d got %d\n", rank, exchange(rank));
    MPI_Finalize();
    return 0;
}
