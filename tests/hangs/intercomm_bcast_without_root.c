/* Both sides of an intercommunicator name the other's rank 0 as the root, and nobody passes MPI_ROOT.
 * ranks: 2
 * verdict: deadlock
 * cause: collective-mismatch
 * culprits: 0 1
 * says: MPI_ROOT
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm bridge;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &bridge);
    MPI_Bcast(&rank, 1, MPI_INT, 0, bridge);
    MPI_Finalize();
    return 0;
}
