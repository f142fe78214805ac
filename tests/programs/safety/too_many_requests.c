/* Keeps more requests than the recorder has room for. Once there is a file named "go", it uses the last. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { REQUESTS = (1 << 20) + 10 };

int main(int argc, char **argv)
{
    static MPI_Request request;
    int cell = 0;
    MPI_Init(&argc, &argv);
    for (int i = 0; i < REQUESTS; i++)
        MPI_Recv_init(&cell, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
    dprintf(STDOUT_FILENO, "ready\n");
    while (access("go", F_OK) != 0)
        usleep(10000);
    MPI_Start(&request);
    MPI_Send(&(int){ 42 }, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    dprintf(STDOUT_FILENO, "got %d\n", cell);
    return MPI_Finalize();
}
