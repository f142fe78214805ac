/* Rank 2 wants no part in a split, and waits for a message instead of passing MPI_UNDEFINED.
 * ranks: 3
 * verdict: deadlock
 * cause: collective-missing
 * culprits: 2
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int value;
    MPI_Comm part;
    if (rank < 2)
        MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &part);
    else
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
