/* One rank traps after every instruction of some common calls, and checks the record as an inspection would
 * find it.
 */
#include "mpir/recorder/state.h"

#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <x86intrin.h>

enum { TAG = 5, ROUNDS = 3, TRAP_FLAG = 0x100 };

static const mpiwhy_state_t *record;
static volatile long consistent, torn, journalled;

struct totals {
    uint64_t sent, received, receives, awaited;
};

static void check_sums(struct record_sums sums)
{
    // NOLINTNEXTLINE(bugprone-signal-handler): a failure is to end the program
    assert(sums.tags == sums.count * TAG && sums.hashes == sums.count * record_hash(TAG));
}

static mpiwhy_channel_row only_channel(void)
{
    const mpiwhy_context *world = record->contexts;
    for (uint32_t i = 0; i < world->channel_slots; i++)
        if (world->channels[i].context)
            return world->channels[i];
    return (mpiwhy_channel_row){ 0 };
}

static void add_journal(struct totals *totals)
{
    const mpiwhy_journal *journal = record->journal;
    assert(journal->begun - journal->returned <= 1);
    journalled += journal->begun > 0;
    for (const mpiwhy_journal_entry *entry = journal->entries; entry < journal->entries + journal->begun;
         entry++) {
        int kind = entry->habit->row.kind;
        assert(kind == OPERATION_OPAQUE || (entry->tag == TAG && entry->count == 1));
        totals->sent += kind == OPERATION_SEND;
        totals->received += kind == OPERATION_RECEIVE && journal_has_ended(journal, entry);
        totals->receives += kind == OPERATION_RECEIVE && !journal_has_ended(journal, entry);
        totals->awaited += kind != OPERATION_OPAQUE && journal_is_awaited(journal, entry);
    }
}

static void inspect(int signal)
{
    (void)signal;
    if (record->updating & 1) {
        torn++;
        return;
    }
    consistent++;
    mpiwhy_channel_row channel = only_channel();
    check_sums(channel.sent);
    check_sums(channel.received);
    const mpiwhy_thread_row *thread = &record->threads->row;
    struct totals totals = { .sent = channel.sent.count, .received = channel.received.count };
    for (const mpiwhy_operation *operation = record->operations; operation; operation = operation->next) {
        const mpiwhy_operation_row *row = &operation->row;
        assert(row->tag == TAG && row->peer == 0 && row->bytes == sizeof(int) && row->call);
        assert(row->kind != OPERATION_SEND || row->sequence == channel.sent.count);
        totals.receives += row->kind == OPERATION_RECEIVE;
        totals.awaited += row->waiter == thread->tid && operation->waiter_serial == thread->serial;
    }
    add_journal(&totals);
    assert(totals.receives <= 1 && totals.sent - totals.received <= 1);
    assert(!thread->call || thread->wait == WAIT_NONE || totals.awaited > 0);
    uint64_t recent = 0;
    for (uint32_t i = 0; i < record->send_slots; i++)
        recent += record->sends[i].count;
    assert(recent == channel.sent.count);
}

static void exchange(void)
{
    static int sent, received;
    int done;
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, 0, TAG, MPI_COMM_WORLD, &requests[0]);
    for (int poll = 0; poll < 3; poll++)
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    MPI_Send(&sent, 1, MPI_INT, 0, TAG, MPI_COMM_WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Isend(&sent, 1, MPI_INT, 0, TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Recv(&received, 1, MPI_INT, 0, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    record = dlsym(dlopen(NULL, RTLD_LAZY), "mpiwhy_state");
    exchange(); /* the loader's work would take long to step through */
    signal(SIGTRAP, inspect);
    __writeeflags(__readeflags() | TRAP_FLAG);
    for (int round = 0; round < ROUNDS; round++)
        exchange();
    __writeeflags(__readeflags() & ~TRAP_FLAG);
    MPI_Barrier(MPI_COMM_WORLD); /* empties the journal */
    printf("%ld consistent, %ld with a journal, %ld torn, %lu received\n", consistent, journalled, torn,
           only_channel().received.count);
    return MPI_Finalize();
}
