/*
 * Ranks 1 and 2 wait twice at one line, while rank 0 works on: for rank 0 until there is a file called `cue`,
 * and then for each other.
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static void work(void)
{
    usleep(10000);
    MPI_Barrier(MPI_COMM_SELF);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    dprintf(STDOUT_FILENO, "ready\n");
    for (int round = 0; rank > 0; round++)
        MPI_Recv(NULL, 0, MPI_INT, round == 0 ? 0 : 3 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    while (access("cue", F_OK) != 0)
        work();
    for (int peer = 1; peer <= 2; peer++)
        MPI_Send(NULL, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
    for (;;)
        work();
}
