/* After 3 messages and 2 barriers, rank 1 leaves as argv[1] says, and rank 0 sleeps. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern void (*late_call)(void);

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void *stay_after_a_call(void *has_called)
{
    MPI_Barrier(MPI_COMM_SELF);
    pthread_barrier_wait(has_called);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    int rank, value = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &rank);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1 && strcmp(argv[1], "fork") == 0 && fork() == 0)
        exit(0);
    wait(NULL);
    barrier();
    barrier();
    for (int i = 0; i < 3; i++) {
        if (rank == 1)
            MPI_Send(&value, 1, MPI_INT, 0, 5, MPI_COMM_WORLD);
        else
            MPI_Recv(&value, 1, MPI_INT, 1, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    dprintf(STDOUT_FILENO, "rank %d of %s is %d\n", rank, argv[1], getpid());
    if (strcmp(argv[1], "late") == 0)
        late_call = barrier;
    if (rank == 0 && late_call)
        barrier();
    while (rank == 0)
        pause();
    if (strcmp(argv[1], "thread") == 0) {
        static pthread_barrier_t has_called;
        pthread_t thread;
        pthread_barrier_init(&has_called, NULL, 2);
        pthread_create(&thread, NULL, stay_after_a_call, &has_called);
        pthread_barrier_wait(&has_called);
    }
    if (strcmp(argv[1], "fork") == 0 || strcmp(argv[1], "_exit") == 0)
        _exit(0);
    return 0;
}
