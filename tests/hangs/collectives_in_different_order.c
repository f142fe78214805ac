/* Ranks 0 and 1 share two communicators and visit them in opposite order, while rank 2 waits behind them in
 * a barrier.
 * ranks: 3
 * verdict: deadlock
 * cause: wait-cycle | collective-mismatch | collective-missing | comm-mismatch
 * culprits: 0 1
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, one = 1, sum = 0;
    MPI_Comm object[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 2; i++)
        MPI_Comm_split(MPI_COMM_WORLD, rank < 2 ? 0 : MPI_UNDEFINED, rank, &object[i]);
    if (rank < 2)
        for (int i = 0; i < 2; i++) /* as if walking a hash table */
            MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, object[(i + rank) % 2]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
