/* One rank makes thousands of communicators, and leaves a receive on one and a message on another. It prints
 * "ready", and goes on replacing others. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { COMMS = 3000, RECEIVING = 1000, UNEXPECTED = 2000 };

int main(int argc, char **argv)
{
    static MPI_Comm comms[COMMS];
    int sent = 0, received;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    MPI_Comm_set_name(comms[RECEIVING], "receiving");
    MPI_Irecv(&received, 1, MPI_INT, 0, 7, comms[RECEIVING], &request);
    MPI_Comm_set_name(comms[UNEXPECTED], "unexpected");
    MPI_Isend(&sent, 1, MPI_INT, 0, 8, comms[UNEXPECTED], &request);
    MPI_Probe(0, 8, comms[UNEXPECTED], MPI_STATUS_IGNORE);
    dprintf(STDOUT_FILENO, "ready\n");
    for (int i = 0;; i = (i + 1) % RECEIVING) {
        MPI_Comm_free(&comms[i]);
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        usleep(5000);
    }
}
