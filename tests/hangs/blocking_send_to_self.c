/* Rank 0 hands out work to every rank, itself included, with a synchronous send and never reaches its own
 * receive.
 * ranks: 3
 * verdict: deadlock
 * cause: no-matching-receive | wait-cycle
 * culprits: 0
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, size, share = 7;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0)
        for (int to = 0; to < size; to++)
            MPI_Ssend(&share, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
    MPI_Recv(&share, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
