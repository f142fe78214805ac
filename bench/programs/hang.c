/* Rank 0 sends as many messages as the argument says, each with a tag of its own, and rank 1 waits for
 * another tag. The others wait in a barrier. Each rank prints its pid just before the call that never
 * returns. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CLOSING_TAG = 5, AWAITED_TAG, FIRST_TAG };

int main(int argc, char **argv)
{
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        for (int i = 0, count = (int)strtol(argv[1], NULL, 10); i < count; i++)
            MPI_Send(&value, 1, MPI_INT, 1, FIRST_TAG + i, MPI_COMM_WORLD);
        MPI_Send(&value, 1, MPI_INT, 1, CLOSING_TAG, MPI_COMM_WORLD);
    }
    if (rank == 1)
        MPI_Recv(&value, 1, MPI_INT, 0, CLOSING_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    dprintf(STDOUT_FILENO, "waiting: %d\n", getpid());
    if (rank == 1)
        MPI_Recv(&value, 1, MPI_INT, 0, AWAITED_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
