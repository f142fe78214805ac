/* Rank 0 sends as many messages with tag 7 as the argument says, and rank 1 waits for tag 8. The others wait
 * in a barrier. Each rank prints its pid just before the call that never returns. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SENT_TAG = 7, AWAITED_TAG, LAST_TAG };

int main(int argc, char **argv)
{
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
            MPI_Send(&value, 1, MPI_INT, 1, SENT_TAG, MPI_COMM_WORLD);
        MPI_Send(&value, 1, MPI_INT, 1, LAST_TAG, MPI_COMM_WORLD);
    }
    if (rank == 1)
        MPI_Recv(&value, 1, MPI_INT, 0, LAST_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    dprintf(STDOUT_FILENO, "waiting: %d\n", getpid());
    if (rank == 1)
        MPI_Recv(&value, 1, MPI_INT, 0, AWAITED_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
