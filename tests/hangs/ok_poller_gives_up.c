/* Nothing goes wrong: rank 0 polls for a message that never comes, cancels the receive after four seconds,
 * and frees rank 1.
 * ranks: 2
 * verdict: finishes
 * cause: none
 * culprits: none
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int value, done = 0;
    MPI_Request request;
    if (rank == 0) {
        MPI_Irecv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
        for (double end = MPI_Wtime() + 4; MPI_Wtime() < end;)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
