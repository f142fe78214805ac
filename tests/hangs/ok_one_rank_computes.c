/* Nothing goes wrong: rank 2 computes for four seconds without any MPI call while the others wait in a
 * barrier.
 * ranks: 4
 * verdict: finishes
 * cause: none
 * culprits: none
 */
#include <mpi.h>
#include <time.h>

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 2)
        for (double end = now() + 4; now() < end;)
            continue;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
