/* Rank 1 probes for any message until it sees STOP, but a stray one that it never receives comes first.
 * ranks: 2
 * verdict: stalled
 * cause: no-matching-receive
 * culprits: 1
 * says: a probe finds the same message
 * only: openmpi
 */
#include <mpi.h>

enum { STRAY = 7, STOP };

int main(int argc, char **argv)
{
    int rank, arrived = 0, word = 0;
    MPI_Status status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Send(&word, 1, MPI_INT, 1, STRAY, MPI_COMM_WORLD);
        MPI_Send(&word, 1, MPI_INT, 1, STOP, MPI_COMM_WORLD);
    } else {
        while (!arrived || status.MPI_TAG != STOP)
            MPI_Iprobe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, &status);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
