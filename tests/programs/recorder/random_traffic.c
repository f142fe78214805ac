/* One rank sends itself messages at random, from a few lines, and waits for them in every way. At each stop
 * it prints how long the recorder's journal is, and waits for a line of input.
 *
 *   random_traffic SEED ENDING never|first|halfway
 *
 * The last word says when a second thread makes one of the calls, after which the recorder keeps no journal.
 * In the end the rank blocks in the call that ENDING names. */
#include "mpir/recorder/state.h"

#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STOPS = 12, MOST_STEPS = 400, MOST_PAIRS = 40, MAX_INTS = 3, NO_SUCH_RANK = 5, LAST_TAG = 99 };

struct message {
    MPI_Comm comm;
    int peer, tag, count;
};

static const volatile mpiwhy_state_t *record;
static int sent[MAX_INTS], received[MAX_INTS];
static MPI_Comm comms[2], failing;
static MPI_Request requests[2 * MOST_PAIRS];
static int request_count;

static bool one_in(int n)
{
    return random() % n == 0;
}

static void stop(void)
{
    printf("stop %u\n", record->journal->begun);
    fflush(stdout);
    assert(getchar() == '\n');
}

static void post_receive(struct message m, MPI_Request *request)
{
    MPI_Irecv(received, m.count, MPI_INT, m.peer, m.tag, m.comm, request);
}

static void post_send(struct message m, MPI_Request *request)
{
    MPI_Isend(sent, m.count, MPI_INT, m.peer, m.tag, m.comm, request);
}

static void send(struct message m)
{
    MPI_Send(sent, m.count, MPI_INT, m.peer, m.tag, m.comm);
}

static void receive(struct message m)
{
    MPI_Recv(received, m.count, MPI_INT, m.peer, m.tag, m.comm, MPI_STATUS_IGNORE);
}

static void wait_one(MPI_Request *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void wait_all(int count, MPI_Request *some)
{
    MPI_Status statuses[2 * MOST_PAIRS];
    MPI_Waitall(count, some, statuses);
}

/* Requests that were over at once share a handle, and no record can tell which of them a wait means. */
static bool has_twin(int index)
{
    for (int i = 0; i < request_count; i++)
        if (i != index && requests[i] == requests[index])
            return true;
    return false;
}

static void wait_for_everything(void)
{
    if (one_in(3)) {
        for (int i = 1; i < request_count; i++) {
            MPI_Request *other = &requests[random() % (i + 1)], held = *other;
            *other = requests[i];
            requests[i] = held;
        }
    }
    for (int i = 0; i < request_count && one_in(2); i++)
        if (!has_twin(i))
            wait_one(&requests[i]);
    wait_all(request_count, requests);
    request_count = 0;
}

static void exchange(struct message m)
{
    int way = (int)(random() % 4);
    if (way == 0) {
        post_send(m, &requests[request_count++]);
        receive(m);
        return;
    }
    post_receive(m, &requests[request_count++]);
    way == 1 ? send(m) : post_send(m, &requests[request_count++]);
}

/* It runs inside the call that failed. */
static void on_error(MPI_Comm *comm, int *code, ...) // NOLINT(readability-non-const-parameter): MPI's type
{
    (void)comm, (void)code;
    if (one_in(2))
        send((struct message){ comms[0], MPI_PROC_NULL, 1, 1 });
}

static void fail(void)
{
    MPI_Request pair[2];
    struct message nowhere = { failing, NO_SUCH_RANK, 0, 1 };
    send(nowhere);
    receive(nowhere);
    post_send(nowhere, &pair[0]);
    post_receive((struct message){ failing, 0, 0, 1 }, &pair[0]);
    post_send((struct message){ failing, 0, 0, 2 }, &pair[1]); /* too long for that receive */
    wait_all(2, pair);
    wait_all(2, pair);
}

static void step(void)
{
    static struct message m = { .count = 1 };
    static int comm;
    comm ^= one_in(40);
    m.comm = comms[comm];
    m.peer = one_in(10) ? MPI_PROC_NULL : 0;
    m.tag = one_in(6) ? (int)(random() % 4) : m.tag;
    m.count = one_in(6) ? (int)(random() % (MAX_INTS + 1)) : m.count;
    exchange(m);
    if (request_count > 2 * MOST_PAIRS - 2 || one_in(6))
        wait_for_everything();
    if (one_in(200))
        fail();
    if (one_in(200))
        MPI_Barrier(m.comm);
}

/* Each call is made once in the ordinary way, so that it is a habit when it blocks. */
static void block(const char *ending)
{
    MPI_Request pair[2];
    wait_for_everything();
    for (int tag = LAST_TAG - 2; tag <= LAST_TAG; tag++) {
        post_send((struct message){ comms[0], 0, tag == LAST_TAG ? 0 : tag, 1 }, &pair[0]);
        struct message wanted = { comms[0], 0, tag, 1 };
        if (strcmp(ending, "MPI_Recv") == 0) {
            receive(wanted);
            wait_one(&pair[0]);
        } else {
            post_receive(wanted, &pair[1]);
            wait_all(2, pair);
        }
    }
}

static void *name_world(void *name)
{
    MPI_Comm_set_name(MPI_COMM_WORLD, name);
    return NULL;
}

static void pass_moment(char *moment, const char *second_threads)
{
    pthread_t second;
    if (strcmp(moment, second_threads) != 0)
        name_world(moment);
    else if (pthread_create(&second, NULL, name_world, moment) == 0)
        pthread_join(second, NULL);
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    record = dlsym(dlopen(NULL, RTLD_LAZY), "mpiwhy_state");
    srandom(atoi(argv[1]));
    comms[0] = MPI_COMM_WORLD;
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);
    MPI_Comm_dup(MPI_COMM_WORLD, &failing);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(failing, handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler); /* MPICH reports a wait's error there */
    pass_moment("first", argv[3]);
    for (int stops = 0; stops < STOPS; stops++) {
        if (stops == STOPS / 2)
            pass_moment("halfway", argv[3]);
        for (long steps = random() % MOST_STEPS; steps > 0; steps--)
            step();
        stop();
    }
    block(argv[2]);
    return MPI_Finalize();
}
