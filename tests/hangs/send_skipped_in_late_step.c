/* Rank 1 stops sending to rank 0 after two steps. Only its recent calls show that the fault is not rank 0's.
 * ranks: 3
 * verdict: deadlock
 * cause: no-matching-send
 * culprits: 1
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0, value; step < 4; step++) {
        if (rank == 1 && step < 2)
            MPI_Send(&step, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        if (rank == 0)
            MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
