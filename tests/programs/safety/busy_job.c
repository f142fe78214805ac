/*
 * A working job that does all the time what an inspection could disturb: it starts threads, makes brief
 * system calls, and counts SIGRTMIN. Once there is a file named "stop", each rank tells its result. It counts
 * the EINTRs of epoll_wait, and aborts at any other failure.
 */
#include <errno.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static atomic_int interruptions, signals;

static void require(bool success)
{
    if (!success)
        abort();
}

static void *do_nothing(void *unused)
{
    return NULL;
}

static void *start_threads(void *unused)
{
    for (pthread_t thread;; usleep(500))
        require(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void *wait_briefly(void *unused)
{
    struct epoll_event event;
    for (int epoll = epoll_create1(0);; interruptions++) {
        while (epoll_wait(epoll, &event, 1, 1) == 0)
            continue;
        require(errno == EINTR);
    }
}

static void *talk_to_self(void *unused)
{
    int ends[2];
    require(pipe(ends) == 0);
    for (int sent = 0, got;; sent++, require(usleep(500) == 0))
        require(write(ends[1], &sent, sizeof sent) == sizeof sent &&
                read(ends[0], &got, sizeof got) == sizeof got && got == sent);
}

/* The signals are numbered, so one that is lost, doubled or out of turn spoils the count. */
static void count_signal(int number, siginfo_t *info, void *context)
{
    signals = info->si_value.sival_int == signals ? signals + 1 : -1;
}

int main(int argc, char **argv)
{
    /* Only the main thread takes the signal. */
    sigset_t counted;
    sigemptyset(&counted);
    sigaddset(&counted, SIGRTMIN);
    sigaction(SIGRTMIN, &(struct sigaction){ .sa_sigaction = count_signal, .sa_flags = SA_SIGINFO }, NULL);
    pthread_sigmask(SIG_BLOCK, &counted, NULL);

    int level, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pthread_t thread;
    pthread_create(&thread, NULL, start_threads, NULL);
    pthread_create(&thread, NULL, wait_briefly, NULL);
    pthread_create(&thread, NULL, talk_to_self, NULL);
    pthread_sigmask(SIG_UNBLOCK, &counted, NULL);
    dprintf(STDOUT_FILENO, "rank %d is %d\n", rank, getpid());

    unsigned steps = 0, value = rank, other;
    for (int stop = 0; !stop; steps++, usleep(2000)) {
        MPI_Sendrecv(&value, 1, MPI_UNSIGNED, 1 - rank, 0, &other, 1, MPI_UNSIGNED, 1 - rank, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        value = value * 30 + other + steps;
        stop = access("stop", F_OK) == 0;
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    }
    dprintf(STDOUT_FILENO, "rank %d: %u steps, value %u, %d signals, %d interruptions\n", rank, steps, value,
            signals, interruptions);
    MPI_Finalize();
    _exit(0);
}
