/* Ranks 2 and 3 both send large messages first, while ranks 0 and 1 keep working.
 * ranks: 4
 * verdict: deadlock
 * cause: wait-cycle
 * culprits: 2 3
 */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    static int out[1 << 20];
    int value;
    if (rank >= 2)
        MPI_Send(out, 1 << 20, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD);
    while (MPI_Sendrecv(&rank, 1, MPI_INT, rank ^ 1, 0, &value, 1, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD,
                        MPI_STATUS_IGNORE) == MPI_SUCCESS)
        usleep(1000);
    MPI_Finalize();
    return 0;
}
