/*
 * The ranks meet every 10 ms until there is a file called `stop`. While there is one called `pause`,
 * rank 0 stays away. With an argument they ignore SIGTERM. After MPI_Finalize they linger while there is a
 * file called `tail`.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1)
        signal(SIGTERM, SIG_IGN);
    dprintf(STDOUT_FILENO, "ready\n");
    for (int stop = 0; !stop;) {
        usleep(10000);
        while (rank == 0 && access("pause", F_OK) == 0)
            usleep(10000);
        stop = access("stop", F_OK) == 0;
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    while (access("tail", F_OK) == 0)
        usleep(10000);
    return 0;
}
