/* The master stops only two of its three workers, so rank 3 polls MPI_Iprobe for ever while the rest wait
 * in a barrier.
 * ranks: 4
 * verdict: stalled
 * cause: no-matching-send | wait-cycle | collective-missing
 * culprits: 3 | 0 | 0 3
 */
#include <mpi.h>
#include <unistd.h>

enum { STOP = 2 };

int main(int argc, char **argv)
{
    int rank, arrived = 0, word = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        for (int worker = 1; worker < 3; worker++)
            MPI_Send(&word, 1, MPI_INT, worker, STOP, MPI_COMM_WORLD);
    } else {
        while (!arrived) {
            MPI_Iprobe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
            usleep(1000);
        }
        MPI_Recv(&word, 1, MPI_INT, 0, STOP, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
