/* Ranks 0 and 1 disagree on a tag, and ranks 2 and 3 both receive first.
 * ranks: 4
 * verdict: deadlock
 * cause: tag-mismatch
 * culprits: 0 1
 * also: wait-cycle
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int value;
    if (rank == 0)
        MPI_Send(&rank, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    else
        MPI_Recv(&value, 1, MPI_INT, rank ^ 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
