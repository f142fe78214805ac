/* Rank 1 sends only when it has news, but rank 0 receives in every step.
 * ranks: 2
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    for (int step = 0, news; step < 5; step++) {
        if (rank == 1 && step < 3)
            MPI_Send(&step, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
        if (rank == 0)
            MPI_Recv(&news, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }

    MPI_Finalize();
    return 0;
}
