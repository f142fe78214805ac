/*
 * Every rank says who it is. Then, by the first argument: `leave` ends; `finalize` ends rank 1 alone;
 * `spawn` first starts two worlds of two; `family` first starts a thread and a child; all others sleep.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *sleep_forever(void *role)
{
    if (role)
        dprintf(STDOUT_FILENO, "%s is %ld\n", (char *)role, syscall(SYS_gettid));
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "stay", *world = argc > 2 ? argv[2] : "0";
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(mode, "spawn") == 0) {
        MPI_Comm children;
        char *arguments[][3] = { { "stay", "1", NULL }, { "stay", "2", NULL } };
        for (int i = 0; i < 2; i++)
            MPI_Comm_spawn(argv[0], arguments[i], 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                           MPI_ERRCODES_IGNORE);
    }
    if (strcmp(mode, "family") == 0) {
        pthread_t thread;
        if (fork() == 0)
            sleep_forever("child");
        pthread_create(&thread, NULL, sleep_forever, "thread");
    }
    dprintf(STDOUT_FILENO, "world %s rank %d is %d with [%s]\n", world, rank, getpid(),
            getenv("LD_PRELOAD") ?: "");
    if (strcmp(mode, "leave") == 0)
        return MPI_Finalize();
    if (strcmp(mode, "finalize") == 0) {
        MPI_Finalize();
        if (rank == 1)
            return 0;
    }
    sleep_forever(NULL);
}
