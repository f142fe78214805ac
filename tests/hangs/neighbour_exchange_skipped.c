/* Rank 1 skips a neighbourhood collective on a ring, and waits for rank 0.
 * ranks: 3
 * verdict: deadlock
 * cause: collective-missing
 * culprits: 1
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int size = 3, periodic = 1, seen[2];
    MPI_Comm ring;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &ring);
    if (rank != 1)
        MPI_Neighbor_allgather(&rank, 1, MPI_INT, seen, 1, MPI_INT, ring);
    else
        MPI_Recv(seen, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
