/* Rank 1 matches a large message with MPI_Mprobe and forgets MPI_Mrecv, so its send never ends.
 * ranks: 2
 * verdict: stalled
 * cause: inside-mpi
 * culprits: 0
 * says: MPI_Mrecv
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    static int values[1 << 20];
    int rank;
    MPI_Message message;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        MPI_Send(values, 1 << 20, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Mprobe(0, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
