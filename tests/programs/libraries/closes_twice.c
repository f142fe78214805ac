/* Ranks 1 and 2 close a file from different lines, and rank 0 does not. */
#include <mpi.h>

int H5Fclose(int file);

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        H5Fclose(1);
    if (rank == 2)
        H5Fclose(2);
    MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}
