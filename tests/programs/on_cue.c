/*
 * Every rank says who it is. Once there is a file called `cue`, the last rank acts, by the first argument:
 * `abort` calls MPI_Abort, and `crash` dies. `spawn` starts a world of two, whose last rank starts one more.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void spawn(char *program, char *mode, char *world, int size, int root)
{
    MPI_Comm children;
    MPI_Comm_spawn(program, (char *[]){ mode, world, NULL }, size, MPI_INFO_NULL, root, MPI_COMM_WORLD,
                   &children, MPI_ERRCODES_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const char *mode = argv[1];
    dprintf(STDOUT_FILENO, "world %s rank %d is %d with []\n", argc > 2 ? argv[2] : "0", rank, getpid());
    while (access("cue", F_OK) != 0)
        usleep(10000);
    if (strcmp(mode, "abort") == 0 && rank == size - 1)
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (strcmp(mode, "crash") == 0 && rank == size - 1)
        raise(SIGKILL);
    if (strcmp(mode, "spawn") == 0)
        spawn(argv[0], "respawn", "1", 2, size - 1);
    if (strcmp(mode, "respawn") == 0)
        spawn(argv[0], "stay", "2", 1, size - 1);
    for (;;)
        pause();
}
