/* Rank 1 finalizes without receiving a large message.
 * ranks: 2
 * verdict: deadlock
 * cause: rank-finalized
 * culprits: 1
 */
#include <mpi.h>

static char block[1 << 20];

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        MPI_Send(block, sizeof block, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
