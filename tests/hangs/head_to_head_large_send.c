/* Two ranks both send before they receive, which works for small messages and blocks once the message
 * outgrows the eager limit.
 * ranks: 2
 * verdict: deadlock
 * cause: wait-cycle | no-matching-receive
 * culprits: 0 1
 */
#include <mpi.h>

enum { BIG = 1 << 20 };
static int out[BIG], in[BIG];

int main(int argc, char **argv)
{
    int rank, sizes[] = { 4, 16, BIG };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 3; i++) {
        MPI_Send(out, sizes[i], MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
        MPI_Recv(in, sizes[i], MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
