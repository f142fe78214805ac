/*
 * The main thread waits in a receive that nothing matches. Beside it are as many idle threads as the first
 * argument says, and one that does what the second says: "computes", "reads", "waits" with a timeout, or
 * "locks" a mutex that is taken.
 */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static sem_t never;
static pthread_mutex_t taken = PTHREAD_MUTEX_INITIALIZER;

static void *idle(void *unused)
{
    for (;;)
        sem_wait(&never);
}

static void *work(void *mode)
{
    static char bytes[256 << 20];
    int source = open("/dev/urandom", O_RDONLY);
    while (strcmp(mode, "reads") == 0)
        if (read(source, bytes, sizeof bytes) != sizeof bytes)
            abort();
    if (strcmp(mode, "waits") == 0)
        sem_timedwait(&never, &(struct timespec){ .tv_sec = time(NULL) + 3600 });
    if (strcmp(mode, "locks") == 0)
        pthread_mutex_lock(&taken);
    __asm__ volatile("0: jmp 0b"); /* computes */
    return NULL;
}

int main(int argc, char **argv)
{
    int level;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    sem_init(&never, 0, 0);
    pthread_mutex_lock(&taken);
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--)
        pthread_create(&thread, NULL, idle, NULL);
    pthread_create(&thread, NULL, work, argv[2]);
    dprintf(STDOUT_FILENO, "rank 0 is %d\n", getpid());
    MPI_Recv(&level, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
