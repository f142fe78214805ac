/* Rank 0 rejects its input and finalizes, while the others wait for its broadcast.
 * ranks: 3
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int steps = argc - 1;
    if (rank == 0 && steps == 0) {
        MPI_Finalize();
        return 1;
    }
    MPI_Bcast(&steps, 1, MPI_INT, 0, MPI_COMM_WORLD);

    MPI_Finalize();
    return 0;
}
