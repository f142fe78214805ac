/* Rank 0 prints the monotonic clock, in nanoseconds, once every rank has left MPI_Init. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (rank == 0)
        printf("%d ranks at %lld%09ld with [%s]\n", size, (long long)now.tv_sec, now.tv_nsec,
               getenv("LD_PRELOAD") ?: "");
    return MPI_Finalize();
}
