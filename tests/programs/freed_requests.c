/* Leaves a buffered send and a freed receive pending, which no request of the program's stands for. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char space[1 << 21], message[1 << 20];
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Buffer_attach(space, sizeof space);
    MPI_Bsend(message, sizeof message, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
    MPI_Irecv(message, 1, MPI_CHAR, 0, 2, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    puts("ready");
    fflush(stdout);
    pause();
}
