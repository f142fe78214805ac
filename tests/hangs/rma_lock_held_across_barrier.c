/* Rank 0 keeps an exclusive window lock while it waits in a barrier that rank 1 can reach only after
 * getting the same lock.
 * ranks: 3
 * verdict: deadlock
 * cause: rma-sync | wait-cycle
 * culprits: 0 1 | 0
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, *cell;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, win);
        MPI_Put(&rank, 1, MPI_INT, 2, 0, 1, MPI_INT, win);
        MPI_Win_flush(2, win); /* the lock is now really held */
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, win);
        MPI_Put(&rank, 1, MPI_INT, 2, 0, 1, MPI_INT, win);
        MPI_Win_unlock(2, win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Win_unlock(2, win);
    MPI_Win_free(&win);
    MPI_Finalize();
    return 0;
}
