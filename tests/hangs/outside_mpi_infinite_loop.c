/* Rank 1 tracks a particle with a step length of zero and never leaves the loop, while the others wait in
 * an Alltoall.
 * ranks: 3
 * verdict: stalled
 * cause: outside-mpi
 * culprits: 1
 */
#include <mpi.h>

static void track(double stride)
{
    volatile double travelled = 0;
    while (travelled < 1)
        travelled += stride;
}

int main(int argc, char **argv)
{
    int rank, leaving[3] = { 0 }, arriving[3];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 5; step++) {
        track(rank == 1 && step == 2 ? 0.0 : 0.125);
        MPI_Alltoall(leaving, 1, MPI_INT, arriving, 1, MPI_INT, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
