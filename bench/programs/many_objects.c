/* Each of two ranks makes many of some objects, prints its pid and waits in MPI_Recv for ever.
 *
 * The first argument is how many. The others say what each is:
 *   communicator   a duplicate of MPI_COMM_WORLD
 *   used           on which a message has been exchanged and a barrier has been passed
 *   requests       a receive that nothing matches, and a synchronous send that stays unexpected
 *   thread         which posts those requests and then sleeps
 * With "busy", a rank keeps sending itself messages instead.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { AWAITED_TAG = 1, SENT_TAG, EXCHANGED_TAG, STACK_BYTES = 1 << 18 };

static int rank, received;
static pthread_barrier_t posted;

static bool is_among(const char *word, char **words)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}

static void post(MPI_Comm comm)
{
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, !rank, AWAITED_TAG, comm, &requests[0]);
    MPI_Issend(&rank, 1, MPI_INT, !rank, SENT_TAG, comm, &requests[1]);
} /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): they are meant to stay pending */

static void exchange(MPI_Comm comm, int peer)
{
    MPI_Sendrecv(&rank, 1, MPI_INT, peer, EXCHANGED_TAG, &received, 1, MPI_INT, peer, EXCHANGED_TAG, comm,
                 MPI_STATUS_IGNORE);
}

static void *post_and_sleep(void *unused)
{
    post(MPI_COMM_WORLD);
    pthread_barrier_wait(&posted);
    pause();
    return unused;
}

static void start_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&thread, &attributes, post_and_sleep, NULL) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    pthread_barrier_wait(&posted);
}

static void make_one(char **words)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    if (is_among("communicator", words))
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (is_among("used", words)) {
        exchange(comm, !rank);
        MPI_Barrier(comm);
    }
    if (is_among("thread", words))
        start_thread();
    else if (is_among("requests", words))
        post(comm);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, is_among("thread", argv) ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pthread_barrier_init(&posted, NULL, 2);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
        make_one(argv);
    MPI_Barrier(MPI_COMM_WORLD);
    dprintf(STDOUT_FILENO, "waiting: %d\n", getpid());
    if (is_among("busy", argv))
        for (;;)
            exchange(MPI_COMM_SELF, 0);
    return MPI_Recv(&received, 1, MPI_INT, !rank, AWAITED_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
