/* Rank 1 posts a receive with the wrong tag and enters a barrier, which rank 0's synchronous send never
 * reaches.
 * ranks: 2
 * verdict: deadlock
 * cause: tag-mismatch
 * culprits: 0 1
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int value;
    MPI_Request request;
    if (rank == 0)
        MPI_Ssend(&rank, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    else
        MPI_Irecv(&value, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
