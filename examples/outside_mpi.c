/* Rank 1 waits for a file that nobody writes.
 * ranks: 3
 */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    while (rank == 1 && access("ready.flag", F_OK) != 0)
        sleep(1000);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Finalize();
    return 0;
}
