/*
 * Rank 1 waits for rank 0, which is in MPI_Finalize. A callback there could still send, and runs until there
 * is a file called `cue`. Ranks 2 and 3, if any, wait for each other.
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static int clean_up(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    dprintf(STDOUT_FILENO, "ready\n");
    while (access("cue", F_OK) != 0)
        usleep(10000);
    return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    int rank, key;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    if (rank > 0) {
        dprintf(STDOUT_FILENO, "ready\n");
        MPI_Recv(NULL, 0, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
