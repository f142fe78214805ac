/* Rank 1 exits without a word. Most launchers would end the job; these options keep it.
 * mpich: -disable-auto-cleanup
 * openmpi: --mca orte_allowed_exit_without_sync 1
 * ranks: 2
 */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int value;
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        exit(0);
    MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    MPI_Finalize();
    return 0;
}
