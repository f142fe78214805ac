/* One rank traps after every instruction of some common calls, and checks the record as a look would find it.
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
static volatile long whole, torn, journalled;

struct tally {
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

static void add_journal(struct tally *tally)
{
    const mpiwhy_journal *journal = record->journal;
    assert(journal->begun - journal->returned <= 1);
    journalled += journal->begun > 0;
    for (const mpiwhy_journal_entry *entry = journal->entries; entry < journal->entries + journal->begun;
         entry++) {
        int kind = entry->habit->row.kind;
        assert(kind == OPERATION_OPAQUE || (entry->tag == TAG && entry->count == 1));
        tally->sent += kind == OPERATION_SEND;
        tally->received += kind == OPERATION_RECEIVE && journal_has_ended(journal, entry);
        tally->receives += kind == OPERATION_RECEIVE && !journal_has_ended(journal, entry);
        tally->awaited += kind != OPERATION_OPAQUE && journal_is_awaited(journal, entry);
    }
}

static void look(int signal)
{
    (void)signal;
    if (record->updating & 1) {
        torn++;
        return;
    }
    whole++;
    mpiwhy_channel_row channel = only_channel();
    check_sums(channel.sent);
    check_sums(channel.received);
    const mpiwhy_thread_row *thread = &record->threads->row;
    struct tally tally = { .sent = channel.sent.count, .received = channel.received.count };
    for (const mpiwhy_operation *operation = record->operations; operation; operation = operation->next) {
        const mpiwhy_operation_row *row = &operation->row;
        assert(row->tag == TAG && row->peer == 0 && row->bytes == sizeof(int) && row->call);
        assert(row->kind != OPERATION_SEND || row->sequence == channel.sent.count);
        tally.receives += row->kind == OPERATION_RECEIVE;
        tally.awaited += row->waiter == thread->tid && operation->waiter_serial == thread->serial;
    }
    add_journal(&tally);
    assert(tally.receives <= 1 && tally.sent - tally.received <= 1);
    assert(!thread->call || thread->wait == WAIT_NONE || tally.awaited > 0);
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
    signal(SIGTRAP, look);
    __writeeflags(__readeflags() | TRAP_FLAG);
    for (int round = 0; round < ROUNDS; round++)
        exchange();
    __writeeflags(__readeflags() & ~TRAP_FLAG);
    MPI_Barrier(MPI_COMM_WORLD); /* empties the journal */
    printf("%ld whole, %ld with a journal, %ld torn, %lu received\n", whole, journalled, torn,
           only_channel().received.count);
    return MPI_Finalize();
}
