/* Rank 0 polls from one line again and again, while what it polls for changes, and checks the record after
 * each poll. Rank 1 sends what it is asked for. The argument names the call. */
#include "mpir/recorder/state.h"

#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 200, POLLS = 20, TAGS = 3, ORDER_TAG = 100, STOP = -1 };

static const volatile mpiwhy_state_t *record;
static const char *call;
static long polls_in_loops;

/* The last of the requests is the one that changes. A probe asks for its tag instead. */
static struct {
    MPI_Request requests[2];
    int tag;
    MPI_Status *status;
} wanted = { .status = MPI_STATUS_IGNORE };

static bool is_call(const char *name)
{
    return strcmp(call, name) == 0;
}

static struct thread_state *own_thread(void)
{
    struct thread_state *thread = record->threads;
    while (thread && thread->row.tid != gettid())
        thread = thread->next;
    return thread;
}

__attribute__((noinline)) static bool poll_once(void)
{
    int index, done = 0, result;
    polls_in_loops += own_thread() && own_thread()->poll_loop_call;
    if (is_call("MPI_Test"))
        result = MPI_Test(&wanted.requests[1], &done, wanted.status);
    else if (is_call("MPI_Testany"))
        result = MPI_Testany(2, wanted.requests, &index, &done, wanted.status);
    else if (is_call("MPI_Testall"))
        result = MPI_Testall(2, wanted.requests, &done, wanted.status);
    else
        result = MPI_Iprobe(1, wanted.tag, MPI_COMM_WORLD, &done, wanted.status);
    assert(!own_thread()->row.call);
    return done || result != MPI_SUCCESS;
}

static const mpiwhy_operation *awaited(int tag)
{
    const mpiwhy_thread_row *thread = &own_thread()->row;
    const mpiwhy_operation *operation = record->operations;
    while (operation && !(operation->row.tag == tag && operation->row.waiter == thread->tid &&
                          operation->waiter_serial == thread->serial))
        operation = operation->next;
    return operation;
}

static uint64_t coarse_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return clock_nanoseconds(&now);
}

static void poll_without_success(int times)
{
    for (int i = 0; i < times; i++) {
        uint64_t failures = own_thread() ? own_thread()->row.failed_polls : 0, before = coarse_now();
        assert(!poll_once());
        const mpiwhy_thread_row *row = &own_thread()->row;
        assert(row->failed_polls == failures + 1 && is_call(row->poll_call) && row->last_poll_time >= before);
        assert(awaited(wanted.tag));
    }
}

static void order(int tag, int count)
{
    MPI_Send((int[]){ tag, count }, 2, MPI_INT, 1, ORDER_TAG, MPI_COMM_WORLD);
}

static void serve(void)
{
    for (int ordered[2];;) {
        MPI_Recv(ordered, 2, MPI_INT, 0, ORDER_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (ordered[0] == STOP)
            return;
        usleep(200); /* makes it likely, no more, that the message comes within a poll loop */
        MPI_Send(ordered, ordered[1], MPI_INT, 0, ordered[0], MPI_COMM_WORLD);
    }
}

static int cells[TAGS];

static MPI_Request post(int tag, int source)
{
    MPI_Request request = MPI_REQUEST_NULL;
    cells[tag] = STOP;
    if (!is_call("MPI_Iprobe"))
        MPI_Irecv(&cells[tag], 1, MPI_INT, source, tag, MPI_COMM_WORLD, &request);
    return request;
}

static void want(int tag, MPI_Request request)
{
    wanted.tag = tag;
    wanted.requests[0] = MPI_REQUEST_NULL;
    wanted.requests[1] = request;
}

static void receive_wanted(void)
{
    order(wanted.tag, 1);
    uint64_t progress = record->row.progress, failures = 0;
    while (!poll_once())
        failures++;
    if (is_call("MPI_Iprobe")) {
        assert(awaited(wanted.tag)->row.flags == OPERATION_DONE);
        assert(own_thread()->row.failed_polls == failures + 1);
        MPI_Recv(&cells[wanted.tag], 1, MPI_INT, 1, wanted.tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    assert(cells[wanted.tag] == wanted.tag && record->row.progress == progress + 1);
    assert(own_thread()->row.failed_polls == 0);
}

/* No call comes between the polls for one message and those for the next. */
static void change_within_loops(void)
{
    MPI_Request requests[TAGS];
    MPI_Status statuses[2];
    for (int tag = 0; tag < TAGS; tag++)
        requests[tag] = post(tag, random() % 2 ? MPI_ANY_SOURCE : 1);
    for (int tag = 0; tag < TAGS; tag++) {
        want(tag, requests[tag]);
        poll_without_success(POLLS);
    }
    for (int tag = 0; tag < TAGS; tag++) {
        want(tag, requests[tag]);
        wanted.status = random() % 2 ? statuses : MPI_STATUS_IGNORE;
        statuses[0].MPI_TAG = statuses[1].MPI_TAG = STOP;
        receive_wanted();
        assert(wanted.status != statuses || statuses[is_call("MPI_Testall")].MPI_TAG == tag);
        wanted.status = MPI_STATUS_IGNORE;
    }
}

static void pause_within_a_loop(void)
{
    want(0, post(0, 1));
    for (int pause = 0; pause < 5; pause++) {
        poll_without_success(POLLS);
        for (uint64_t began = coarse_now(); coarse_now() == began;)
            continue;
    }
    receive_wanted();
}

static void poll_with_too_long_a_message(void)
{
    want(0, post(0, 1));
    order(0, 2);
    while (!poll_once())
        continue;
}

static void fail_within_a_loop(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    poll_with_too_long_a_message();
    assert(!record->operations && !(record->row.flags & PROCESS_LOST_TRACK));
}

static jmp_buf back;

static void jump_back(MPI_Comm *comm, int *code, ...) // NOLINT(readability-non-const-parameter): MPI's type
{
    (void)comm, (void)code;
    longjmp(back, 1);
}

static void jump_out_of_a_loop(void)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_back, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    if (!setjmp(back)) {
        poll_with_too_long_a_message();
        abort();
    }
    want(0, MPI_REQUEST_NULL);
    assert(poll_once() && (record->row.flags & PROCESS_LOST_TRACK));
}

static void *poll_for_the_first_thread(void *first)
{
    uint64_t failures = ((struct thread_state *)first)->row.failed_polls;
    poll_without_success(POLLS);
    assert(((struct thread_state *)first)->row.failed_polls == failures);
    receive_wanted();
    return NULL;
}

static void hand_a_loop_to_another_thread(void)
{
    want(0, post(0, 1));
    poll_without_success(POLLS);
    pthread_t second;
    pthread_create(&second, NULL, poll_for_the_first_thread, own_thread());
    pthread_join(second, NULL);
    long before = polls_in_loops;
    change_within_loops();
    assert(polls_in_loops == before);
}

int main(int argc, char **argv)
{
    int rank, level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    record = dlsym(RTLD_DEFAULT, "mpiwhy_state");
    call = argv[1];
    if (rank == 1) {
        serve();
        return MPI_Finalize();
    }
    for (int round = 0; round < ROUNDS; round++)
        change_within_loops();
    pause_within_a_loop();
    if (strcmp(argv[2], "failure") == 0)
        fail_within_a_loop();
    else if (strcmp(argv[2], "jump") == 0)
        jump_out_of_a_loop();
    else
        hand_a_loop_to_another_thread();
    order(STOP, 0);
    printf("%ld polls in loops\n", polls_in_loops);
    return MPI_Finalize();
}
