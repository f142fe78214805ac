/* Each of two ranks posts a receive, damages its record as the argument says, and stays outside MPI. */
#include "mpir/recorder/state.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static int rank, cell;
    static MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Irecv(&cell, 1, MPI_INT, 1 - rank, 9, MPI_COMM_WORLD, &request);
    mpiwhy_state_t *record = dlsym(dlopen(NULL, RTLD_LAZY), "mpiwhy_state");
    if (strcmp(argv[1], "cycle") == 0)
        record->operations->next = record->operations;
    else if (strcmp(argv[1], "pointer") == 0)
        record->contexts->runs = (void *)8;
    else if (strcmp(argv[1], "size") == 0)
        record->contexts->row.size = 1 << 30;
    else if (strcmp(argv[1], "flags") == 0)
        record->contexts->row.flags = CONTEXT_UNLISTED;
    else if (strcmp(argv[1], "kind") == 0)
        record->operations->row.kind = 99;
    else if (strcmp(argv[1], "context-kind") == 0)
        record->contexts->row.kind = 99;
    else if (strcmp(argv[1], "wait") == 0)
        record->threads->row.wait = 99;
    else if (strcmp(argv[1], "phase") == 0)
        record->row.phase = 99;
    else if (strcmp(argv[1], "thread-level") == 0)
        record->row.thread_level = 99;
    else if (strcmp(argv[1], "version") == 0)
        record->version++;
    else if (strcmp(argv[1], "update") == 0)
        record->updating = 1;
    printf("rank %d is ready\n", rank);
    fflush(stdout);
    return pause();
}
