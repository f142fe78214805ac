/* Every rank sends to its right neighbour, and receives from that one too.
 * ranks: 3
 * verdict: deadlock
 * cause: peer-mismatch
 * culprits: 0 1 2
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int value, right = (rank + 1) % 3;
    MPI_Sendrecv(&rank, 1, MPI_INT, right, 0, &value, 1, MPI_INT, right, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
