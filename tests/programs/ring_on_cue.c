/* Each rank waits for its neighbour. With the argument `cue`, the last one sends first, once there is such a
 * file. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, size, token = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    dprintf(STDOUT_FILENO, "ready\n");
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    int begins = argc > 1 && rank == size - 1;
    while (begins && access(argv[1], F_OK) != 0)
        usleep(10000);
    if (begins)
        MPI_Send(&token, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    MPI_Recv(&token, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!begins)
        MPI_Send(&token, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
