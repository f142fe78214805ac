/* Rank 0 believes the second nonblocking barrier is already behind it and waits for results from ranks that
 * are still waiting on that barrier.
 * ranks: 3
 * verdict: deadlock
 * cause: collective-missing
 * culprits: 0
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, result = 0;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < (rank == 0 ? 1 : 2); round++) {
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (rank == 0)
        for (int from = 1; from < 3; from++)
            MPI_Recv(&result, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
