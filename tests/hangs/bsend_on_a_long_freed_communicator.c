/* Rank 1 frees a communicator without receiving rank 0's buffered message. Many communicators later, rank 0
 * waits for it in MPI_Buffer_detach.
 * ranks: 2
 * verdict: stalled
 * cause: no-matching-receive
 * culprits: 1
 * only: mpich
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    static char space[1 << 23];
    static int values[1 << 20];
    int rank, size;
    void *old;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Buffer_attach(space, sizeof space);
    for (int phase = 0; phase < 40; phase++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        if (rank == 0 && phase == 0)
            MPI_Bsend(values, 1 << 20, MPI_INT, 1, 0, comm);
        MPI_Comm_free(&comm);
    }
    MPI_Buffer_detach(&old, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
