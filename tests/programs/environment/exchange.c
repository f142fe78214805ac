/* Two ranks that are correct, but wait for the file "go" at the point that the argument names, so that a test
 * can break their network there. With "full", rank 1 then never reads what rank 0 sends. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void await_go(void)
{
    puts("ready");
    fflush(stdout);
    while (access("go", F_OK) != 0)
        usleep(10000);
}

int main(int argc, char **argv)
{
    static char data[1 << 14];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "unconnected") != 0)
        MPI_Barrier(MPI_COMM_WORLD);
    await_go();
    while (strcmp(argv[1], "full") == 0)
        rank == 0 ? MPI_Send(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD) : pause();
    if (rank == 0)
        MPI_Send(data, 4, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(data, 4, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(data, 4, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
