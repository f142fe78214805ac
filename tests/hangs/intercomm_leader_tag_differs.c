/* The two leaders give MPI_Intercomm_create different tags.
 * ranks: 2
 * verdict: deadlock
 * cause: wait-cycle
 * culprits: 0 1
 * says: the same tag
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm bridge;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 10 + rank, &bridge);
    MPI_Finalize();
    return 0;
}
