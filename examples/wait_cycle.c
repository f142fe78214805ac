/* Both ranks send before they receive, which works only while the messages are small.
 * ranks: 2
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    static int out[1 << 20], in[1 << 20];
    MPI_Send(out, 1 << 20, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Recv(in, 1 << 20, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    MPI_Finalize();
    return 0;
}
