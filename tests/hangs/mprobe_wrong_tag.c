/* Rank 1 makes a matched probe for a tag that rank 0 did not use, and rank 0 finalizes.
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
    MPI_Message message;
    if (rank == 0)
        MPI_Send(&rank, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    else
        MPI_Mprobe(0, 2, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
