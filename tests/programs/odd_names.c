/* Hangs on a communicator whose name, like the message, would clear a terminal. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    char text[] = "\033[2Jhello";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_name(MPI_COMM_WORLD, "a\033[2J\n%s\xff");
    if (rank == 0)
        MPI_Send(text, sizeof text, MPI_CHAR, 1, 7, MPI_COMM_WORLD);
    MPI_Recv(text, sizeof text, MPI_CHAR, 1 - rank, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
