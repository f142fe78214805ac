/*
 * A working job that would notice an inspection: its threads sleep in the calls that a stop fails with EINTR,
 * and it counts SIGRTMIN. The argument is a semaphore's id. It ends once there is a file named "stop".
 */
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <unistd.h>

static atomic_int interruptions, signals;
static int semaphore;

static void note(long result)
{
    interruptions += result < 0 && errno == EINTR;
}

static void *sleep_in_epoll(void *timeout_ms)
{
    struct epoll_event event;
    for (int epoll = epoll_create1(0);;)
        note(epoll_wait(epoll, &event, 1, *(int *)timeout_ms));
}

static void *sleep_in_semop(void *unused)
{
    for (;;)
        note(semop(semaphore, &(struct sembuf){ .sem_op = -1 }, 1));
}

static void *sleep_in_sigtimedwait(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    for (;;)
        note(sigtimedwait(&none, NULL, &(struct timespec){ .tv_sec = 600 }));
}

static void *sleep_in_recv(void *unused)
{
    int ends[2];
    char byte;
    struct timeval timeout = { .tv_sec = 600 };
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    for (;;)
        note(recv(ends[0], &byte, 1, 0));
}

static void count_signal(int number)
{
    signals++;
}

int main(int argc, char **argv)
{
    /* Only the main thread takes the signal. */
    sigset_t counted;
    sigemptyset(&counted);
    sigaddset(&counted, SIGRTMIN);
    signal(SIGRTMIN, count_signal);
    pthread_sigmask(SIG_BLOCK, &counted, NULL);

    int level, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    semaphore = (int)strtol(argv[1], NULL, 10);
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_in_epoll, &(int){ -1 });
    pthread_create(&thread, NULL, sleep_in_epoll, &(int){ 1 }); /* to be caught on its way in */
    pthread_create(&thread, NULL, sleep_in_semop, NULL);
    pthread_create(&thread, NULL, sleep_in_sigtimedwait, NULL);
    pthread_create(&thread, NULL, sleep_in_recv, NULL);
    pthread_sigmask(SIG_UNBLOCK, &counted, NULL);
    dprintf(STDOUT_FILENO, "rank %d is %d\n", rank, getpid());

    for (int stop = 0; !stop; usleep(1000)) {
        stop = access("stop", F_OK) == 0;
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    }
    dprintf(STDOUT_FILENO, "rank %d had %d interruptions and %d signals\n", rank, interruptions, signals);
    MPI_Finalize();
    _exit(0);
}
