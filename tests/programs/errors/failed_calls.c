/* A call fails on rank 1, in the way that the argument names, and then two ranks hang. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int rank, data[4];

/* Only the last round's message is too long, so that the call fails on the recorder's fast path. */
static void exchange(int with_requests)
{
    MPI_Request request;
    MPI_Status status;
    for (int round = 0, failed = 0; round < 2000 && !failed; round++) {
        if (rank == 0) {
            MPI_Send(data, round == 1999 ? 4 : 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else if (with_requests) {
            MPI_Irecv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
            failed = MPI_Waitall(1, &request, &status); // the wait
        } else {
            failed = MPI_Recv(data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // the receive
        }
    }
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (strcmp(how, "send") == 0 && rank == 1) {
        MPI_Send(data, 1, MPI_INT, 0, 4, MPI_COMM_WORLD);
        MPI_Send(data, -1, MPI_INT, 0, 5, MPI_COMM_WORLD); // the send
    } else if (strcmp(how, "everywhere") == 0) {
        MPI_File_open(MPI_COMM_WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    } else if (strcmp(how, "send") != 0) {
        exchange(strcmp(how, "wait") == 0);
    }
    if (strcmp(how, "survived") == 0)
        MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    puts("ready");
    fflush(stdout);
    if (rank == 0)
        MPI_Recv(data, 1, MPI_INT, 1, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
