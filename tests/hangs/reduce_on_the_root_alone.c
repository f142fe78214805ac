/* Only rank 0 calls MPI_Reduce, and the others go on to an MPI_Allreduce.
 * ranks: 3
 * verdict: deadlock
 * cause: collective-mismatch
 * culprits: 0
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int one = 1, sum;
    if (rank == 0)
        MPI_Reduce(&one, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
