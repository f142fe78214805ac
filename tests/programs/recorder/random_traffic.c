/* One rank sends itself messages at random, from a few lines, and waits and polls for them in every way. At
 * each stop it prints which of the recorder's fast paths are in use, and waits for a line of input.
 *
 *   random_traffic SEED ENDING never|first|halfway [in-pieces]
 *
 * The third word says when a second thread makes one of the calls, after which the recorder uses neither its
 * caches nor its journal. With "in-pieces", a long array of requests is tested in pieces that are too short
 * for request_arrays.c. In the end the rank blocks in the call that ENDING names. */
#include "mpir/recorder/state.h"

#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STOPS = 12, MOST_STEPS = 400, MOST_PAIRS = 40, MAX_INTS = 3, NO_SUCH_RANK = 5, LAST_TAG = 99 };
enum { PIECES = 3, PIECE = 16 };

/* These tags must not collide with others in the hash table of recent sends. The DLL's replay of the journal
 * keeps a row that the recorder would overwrite. */
enum { FIRST_ARRAY_TAG = 20 };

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
    const struct thread_state *first = record->threads;
    while (first->next)
        first = first->next;
    printf("stop: journal %u, poll loop %d, arrays %d\n", record->journal->begun,
           first->poll_loop_call != NULL, first->arrays != NULL);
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

/* Requests that completed at once share a handle, so no record can say which of them a wait means. */
static bool shares_its_handle(int index)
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
            MPI_Request *other = &requests[random() % (i + 1)], swapped = *other;
            *other = requests[i];
            requests[i] = swapped;
        }
    }
    for (int i = 0; i < request_count && one_in(2); i++)
        if (!shares_its_handle(i))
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

enum poll { TEST, TEST_ANY, TEST_ALL, PROBE, POLL_KINDS };

static bool poll_once(enum poll poll, struct message m, MPI_Request pair[2])
{
    int index, done;
    MPI_Status statuses[2];
    if (poll == TEST)
        MPI_Test(&pair[1], &done, MPI_STATUS_IGNORE);
    else if (poll == TEST_ANY)
        MPI_Testany(2, pair, &index, &done, MPI_STATUS_IGNORE);
    else if (poll == TEST_ALL)
        MPI_Testall(2, pair, &done, statuses);
    else
        MPI_Iprobe(m.peer, m.tag, m.comm, &done, MPI_STATUS_IGNORE);
    return done;
}

/* Polls for one message and then for another, with no call in between, and stops within the second loop. */
static void stop_in_poll_loop(enum poll poll)
{
    struct message m[2] = { { comms[0], 0, 10, 1 }, { comms[1], MPI_ANY_SOURCE, 11, 2 } };
    MPI_Request pairs[2][2] = { { MPI_REQUEST_NULL, MPI_REQUEST_NULL },
                                { MPI_REQUEST_NULL, MPI_REQUEST_NULL } };
    for (int i = 0; i < 2 && poll != PROBE; i++)
        post_receive(m[i], &pairs[i][1]);
    for (int i = 0; i < 2; i++)
        for (long polls = 10 + random() % 10; polls > 0; polls--)
            assert(!poll_once(poll, m[i], pairs[i]));
    stop();
    for (int i = 2; i-- > 0;) {
        post_send((struct message){ m[i].comm, 0, m[i].tag, 1 }, &pairs[i][0]);
        requests[request_count++] = pairs[i][0];
        pairs[i][0] = MPI_REQUEST_NULL;
        while (!poll_once(poll, m[i], pairs[i]))
            continue;
        if (poll == PROBE)
            receive(m[i]);
    }
    wait_for_everything();
}

/* Makes the same number of calls either way. Returns the index of a request that has completed, or -1. */
static int test_long_array(MPI_Request *array, bool in_pieces)
{
    for (int piece = 0; piece < PIECES; piece++) {
        int first = in_pieces ? piece * PIECE : 0, index, done;
        MPI_Testany(in_pieces ? PIECE : PIECES * PIECE, array + first, &index, &done, MPI_STATUS_IGNORE);
        if (done)
            return first + index;
    }
    return -1;
}

/* Completes and replaces some requests, then takes one out of the array, and stops after a failed test. */
static void stop_with_long_array(bool in_pieces)
{
    static MPI_Request array[PIECES * PIECE], taken_out;
    for (int i = 0; i < PIECES * PIECE; i++)
        post_receive((struct message){ comms[1], 0, FIRST_ARRAY_TAG + i, 1 }, &array[i]);
    for (int round = 0; round < 20; round++) {
        int i = (int)(random() % (PIECES * PIECE));
        send((struct message){ comms[1], 0, FIRST_ARRAY_TAG + i, 1 });
        assert(test_long_array(array, in_pieces) == i);
        post_receive((struct message){ comms[1], MPI_ANY_SOURCE, FIRST_ARRAY_TAG + i, 1 }, &array[i]);
    }
    taken_out = array[PIECE];
    array[PIECE] = MPI_REQUEST_NULL;
    assert(test_long_array(array, in_pieces) < 0 && taken_out != MPI_REQUEST_NULL);
    stop();
}

/* Each call completes twice first, so that it is cached when it blocks. */
static void block(const char *ending)
{
    MPI_Request pair[2];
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

static void maybe_use_thread(char *moment, const char *chosen_moment)
{
    pthread_t second;
    if (strcmp(moment, chosen_moment) != 0)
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
    maybe_use_thread("first", argv[3]);
    for (int stops = 0; stops < STOPS; stops++) {
        if (stops == STOPS / 2)
            maybe_use_thread("halfway", argv[3]);
        for (long steps = random() % MOST_STEPS; steps > 0; steps--)
            step();
        stop();
    }
    wait_for_everything();
    for (enum poll poll = 0; poll < POLL_KINDS; poll++)
        stop_in_poll_loop(poll);
    stop_with_long_array(argc > 4);
    block(argv[2]);
    return MPI_Finalize();
}
