/* A reduction sits in a loop over the rank's own patches, and rank 1 has one fewer.
 * ranks: 3
 * verdict: deadlock | stalled
 * culprits: 1
 * says: patches.*\b237\b
 * says: patches.*\b236\b
 */
#include <mpi.h>

static void advance(int patches)
{
    double flux = 1;
    for (int patch = 0; patch < patches; patch++)
        MPI_Allreduce(MPI_IN_PLACE, &flux, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD); /* NAMED */
    MPI_Barrier(MPI_COMM_WORLD); /* NAMED */
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    advance(79 * 3 - (rank == 1));
    MPI_Finalize();
    return 0;
}
