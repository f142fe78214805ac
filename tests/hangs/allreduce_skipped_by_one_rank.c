/* Rank 2 has no ghost cells, skips the Allreduce of a dot product and goes on to the next ring exchange.
 * ranks: 4
 * verdict: deadlock
 * cause: collective-missing
 * culprits: 2
 */
#include <mpi.h>

static double dot(double local, int ghosts)
{
    double global = local;
    if (ghosts > 0)
        MPI_Allreduce(&local, &global, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return global;
}

int main(int argc, char **argv)
{
    int rank, edge = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    dot(1.0, rank == 2 ? 0 : 8);
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % 4, 0, &edge, 1, MPI_INT, (rank + 3) % 4, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
