/* The ranks trade with both neighbours for many rounds, until rank 1 sends with the tag of the round before.
 * ranks: 3
 * verdict: deadlock
 * cause: tag-mismatch
 * culprits: 1 2
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, in[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 30; round++) {
        MPI_Request requests[4];
        int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank < 2 ? rank + 1 : MPI_PROC_NULL;
        MPI_Irecv(&in[0], 1, MPI_INT, left, round, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&in[1], 1, MPI_INT, right, round, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(&rank, 1, MPI_INT, left, round, MPI_COMM_WORLD, &requests[2]);
        MPI_Isend(&rank, 1, MPI_INT, right, round - (rank == 1 && round == 20), MPI_COMM_WORLD, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
