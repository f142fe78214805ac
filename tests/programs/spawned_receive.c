/* One rank spawns a copy of itself, posts a receive from it, prints "ready" and sleeps outside MPI. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int value;
    MPI_Comm other;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, 0, 7, other, &request);
    dprintf(STDOUT_FILENO, "ready\n");
    for (;;)
        pause();
}
