/* Rank 3 has no cells, skips the sum, and waits for the next message.
 * ranks: 4
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int cells = rank == 3 ? 0 : 100, total;
    if (cells > 0)
        MPI_Allreduce(&cells, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Send(&total, 1, MPI_INT, 3, 0, MPI_COMM_WORLD);
    if (rank == 3)
        MPI_Recv(&total, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    MPI_Finalize();
    return 0;
}
