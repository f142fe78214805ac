/* Rank 1 reduces no elements, with another operation, and leaves at once.
 * ranks: 3
 * cause: collective-mismatch
 * culprits: 1
 * says: rank 1 called MPI_Allreduce with MPI_MAX on no data
 * says: but ranks 0,2 called MPI_Allreduce with MPI_SUM on 3 MPI_DOUBLE \(24 bytes\)
 * needs: recorder
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    double values[3] = { 0 };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        MPI_Allreduce(MPI_IN_PLACE, values, 0, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD); /* NAMED */
    else
        MPI_Allreduce(MPI_IN_PLACE, values, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* NAMED */
    MPI_Finalize();
    return 0;
}
