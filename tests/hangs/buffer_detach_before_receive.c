/* Rank 0 detaches its buffer, which waits for a large message that rank 1 receives only after a barrier.
 * ranks: 2
 * verdict: deadlock
 * cause: no-matching-receive
 * culprits: 1
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    static char space[1 << 23];
    static int values[1 << 20];
    void *old;
    int size;
    MPI_Buffer_attach(space, sizeof space);
    if (rank == 0)
        MPI_Bsend(values, 1 << 20, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Buffer_detach(&old, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Recv(values, 1 << 20, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
