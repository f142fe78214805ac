/* In step 3 rank 0 does not start its persistent send, its own Wait returns at once, and rank 1 waits for
 * ever.
 * ranks: 2
 * verdict: deadlock
 * cause: no-matching-send | wait-cycle
 * culprits: 0 | 0 1
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, value = 0;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        MPI_Send_init(&value, 1, MPI_INT, 1, 8, MPI_COMM_WORLD, &request);
    else
        MPI_Recv_init(&value, 1, MPI_INT, 0, 8, MPI_COMM_WORLD, &request);
    for (int step = 0; step < 5; step++) {
        if (rank == 1 || step != 3)
            MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Request_free(&request);
    MPI_Finalize();
    return 0;
}
