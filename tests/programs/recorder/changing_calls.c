/* Makes the same calls from the same lines again and again, while what they mean changes, and checks after
 * each that the record describes this call and not an earlier one. */
#include "mpir/recorder/state.h"

#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 20000, MAX_INTS = 4, MANY = 3000 };

struct message {
    MPI_Comm comm;
    MPI_Datatype type;
    int ints_in_type, count, tag;
    bool any_source, any_tag;
};

static const volatile mpiwhy_state_t *record;
static int sent[MAX_INTS * MAX_INTS], received[MAX_INTS * MAX_INTS];

/* Any call that the journal cannot describe brings the tables up to date. */
static void flush_journal(void)
{
    MPI_Comm_set_name(MPI_COMM_SELF, "self");
    assert(record->journal->begun == 0);
}

static const mpiwhy_operation_row *newest_operation(void)
{
    const mpiwhy_operation *operation = record->operations;
    while (operation->next)
        operation = operation->next;
    return &operation->row;
}

static const mpiwhy_context *context_of(MPI_Comm comm)
{
    const mpiwhy_context *context = record->contexts;
    while (context->row.handle != (uintptr_t)comm % ((__uint128_t)1 << 8 * sizeof(MPI_Comm)) ||
           (context->row.flags & CONTEXT_FREED))
        context = context->next;
    return context;
}

static void check_newest(const struct message *message, int peer, int tag, const void *buffer)
{
    flush_journal();
    const mpiwhy_operation_row *row = newest_operation();
    assert(row->context == context_of(message->comm)->serial && row->peer == peer && row->tag == tag);
    assert(row->bytes == (int64_t)sizeof(int) * message->ints_in_type * message->count);
    assert(row->buffer == (uintptr_t)buffer && !(row->flags & OPERATION_CANCELLED) && !row->waiter);
}

static void check_recent_send(const mpiwhy_operation_row *send)
{
    const mpiwhy_send_row *row = record->sends;
    while (row->context != send->context || row->tag != send->tag)
        assert(++row < record->sends + record->send_slots);
    assert(row->bytes == send->bytes && row->site == send->site);
    assert(row->sequence == send->sequence && row->count == send->ordinal);
}

static bool now_and_then(void)
{
    return random() % 8 == 0;
}

static void change_type(struct message *message)
{
    message->ints_in_type = 1 + (int)(random() % MAX_INTS);
    MPI_Type_contiguous(message->ints_in_type, MPI_INT, &message->type);
    MPI_Type_commit(&message->type);
}

/* MPI gives the handle of what was just freed to the next one made. */
static void change(struct message *message, struct record_sums *sums)
{
    if (now_and_then()) {
        MPI_Type_free(&message->type);
        change_type(message);
    }
    if (random() % 64 == 0) {
        MPI_Comm_free(&message->comm);
        MPI_Comm_dup(MPI_COMM_SELF, &message->comm);
        *sums = (struct record_sums){ 0 };
    }
    message->count = now_and_then() ? (int)(random() % MAX_INTS) : message->count;
    message->tag = now_and_then() ? (int)(random() % 3) : message->tag;
    message->any_source ^= now_and_then();
    message->any_tag ^= now_and_then();
}

static void check_counts(MPI_Comm comm, struct record_sums expected)
{
    flush_journal();
    const mpiwhy_channel_row *channel = context_of(comm)->channels;
    while (!channel->context)
        channel++;
    assert(memcmp(&channel->sent, &expected, sizeof expected) == 0);
    assert(memcmp(&channel->received, &expected, sizeof expected) == 0);
    assert(!channel->inexact && !record->operations);
}

__attribute__((noinline)) static bool test(MPI_Request *request)
{
    int index, done;
    MPI_Testany(1, request, &index, &done, MPI_STATUS_IGNORE);
    return done;
}

static void send_to_self(const struct message *message, MPI_Request *receive)
{
    /* The first poll claims the request, and the others only repeat it. */
    for (long polls = random() % 4; polls > 0; polls--)
        assert(!test(receive) && newest_operation()->waiter == gettid());
    MPI_Request send;
    MPI_Isend(sent, message->count, message->type, 0, message->tag, message->comm, &send);
    check_newest(message, 0, message->tag, sent);
    check_recent_send(newest_operation());
    while (!test(receive))
        continue;
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

static void change_at_random(void)
{
    struct message message = { .count = 1 };
    struct record_sums sums = { 0 };
    MPI_Comm_dup(MPI_COMM_SELF, &message.comm);
    change_type(&message);
    for (int round = 0; round < ROUNDS; round++) {
        change(&message, &sums);
        MPI_Request receive;
        MPI_Irecv(received, message.count, message.type, message.any_source ? MPI_ANY_SOURCE : 0,
                  message.any_tag ? MPI_ANY_TAG : message.tag, message.comm, &receive);
        check_newest(&message, message.any_source ? RECORD_ANY : 0,
                     message.any_tag ? RECORD_ANY : message.tag, received);
        if (now_and_then()) {
            MPI_Cancel(&receive);
            MPI_Wait(&receive, MPI_STATUS_IGNORE);
            continue;
        }
        send_to_self(&message, &receive);
        record_sums_add(&sums, message.tag, 1);
        check_counts(message.comm, sums);
    }
}

/* More requests than the first table has slots for. */
static void post_many_requests(void)
{
    static MPI_Request requests[2 * MANY];
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < MANY; i++) {
            MPI_Irecv(received, 0, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]);
            MPI_Isend(sent, 0, MPI_INT, 0, i, MPI_COMM_SELF, &requests[MANY + i]);
        }
        MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE);
        flush_journal();
        assert(!record->operations);
    }
}

/* The table of channels grows as new peers come, under the messages to the first. Each receive is polled
 * once before its message is sent. */
static void add_peers(int rank, int size)
{
    for (int step = 0; step < 2 * size + 2; step++) {
        int distance = step % 2 ? step / 2 % size : 1;
        MPI_Request receive;
        MPI_Irecv(received, 1, MPI_INT, step % 2 ? MPI_ANY_SOURCE : (rank + size - distance) % size, step % 2,
                  MPI_COMM_WORLD, &receive);
        bool done = test(&receive);
        MPI_Send(sent, 1, MPI_INT, (rank + distance) % size, step % 2, MPI_COMM_WORLD);
        for (; !done; done = test(&receive))
            sched_yield();
    }
}

static uint64_t coarse_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return clock_nanoseconds(&now);
}

static void synchronize(void)
{
    MPI_Barrier(MPI_COMM_SELF);
}

static void repeat_a_message(void)
{
    MPI_Request receive;
    MPI_Irecv(received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &receive);
    MPI_Send(sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
}

/* Compares the recorder's clock with clock_gettime. */
static void check_clock(void)
{
    int round = 0;
    for (uint64_t began = coarse_now(), before = began; before < began + 1100000000; before = coarse_now()) {
        round++ % 64 ? repeat_a_message() : synchronize();
        assert(before <= record->threads->row.entry_time);
        assert(record->threads->row.entry_time <= record->row.progress_time);
        assert(record->row.progress_time <= coarse_now());
        usleep(500);
    }
}

static void *cancel_once_awaited(void *request)
{
    MPI_Request copy = *(MPI_Request *)request;
    while (!((const volatile mpiwhy_operation *)record->operations)->row.waiter)
        sched_yield();
    MPI_Cancel(&copy);
    return NULL;
}

/* If the recorder missed the cancel, it would count a message that nobody sent. */
static void cancel_from_another_thread(void)
{
    MPI_Request receive;
    MPI_Irecv(received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &receive);
    MPI_Request handle = receive;
    pthread_t canceller;
    pthread_create(&canceller, NULL, cancel_once_awaited, &handle);
    MPI_Status status;
    MPI_Wait(&receive, &status);
    pthread_join(canceller, NULL);
}

int main(int argc, char **argv)
{
    int rank, size, level;
    bool threads = argc > 1;
    MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    record = dlsym(dlopen(NULL, RTLD_LAZY), "mpiwhy_state");
    add_peers(rank, size);
    change_at_random();
    post_many_requests();
    threads ? cancel_from_another_thread() : check_clock();
    return MPI_Finalize();
}
