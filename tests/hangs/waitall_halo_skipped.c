/* Rank 2 sees no need for the halo exchange and moves on to an Allreduce, so one receive in each
 * neighbour's Waitall is never matched.
 * ranks: 4
 * verdict: deadlock
 * cause: no-matching-send | wait-cycle
 * culprits: 2 | 1 2 3
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, halo[2], sum = 0;
    MPI_Request request[4];
    MPI_Status status[4];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int left = (rank + 3) % 4, right = (rank + 1) % 4, needs_halo = rank != 2;
    if (needs_halo) {
        MPI_Irecv(&halo[0], 1, MPI_INT, left, 0, MPI_COMM_WORLD, &request[0]);
        MPI_Irecv(&halo[1], 1, MPI_INT, right, 0, MPI_COMM_WORLD, &request[1]);
        MPI_Isend(&rank, 1, MPI_INT, left, 0, MPI_COMM_WORLD, &request[2]);
        MPI_Isend(&rank, 1, MPI_INT, right, 0, MPI_COMM_WORLD, &request[3]);
        MPI_Waitall(4, request, status);
    }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
