/* One rank's repeated calls are interrupted once, by a signal handler that makes the same calls. Any call
 * closes the fast paths, so only a lone interruption can meet one half way. The arguments are the offsets of
 * the instructions in the recorder to try. */
#include "mpir/recorder/state.h"

#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TAG = 5, HANDLERS_TAG = 6, ROUNDS_TO_LEARN = 3, MOST_POLLS = 4, OTHER_CALLS = 3, BREAKPOINT = 0xcc };

static mpiwhy_state_t *record;
static unsigned char *instruction, first_byte;
static volatile int calls_until_breakpoint, polls, interruptions;

static void count_call(void)
{
    if (--calls_until_breakpoint == 0)
        *instruction = BREAKPOINT;
}

static void exchange(int tag)
{
    int received = 0, done = 0;
    MPI_Request requests[2];
    count_call();
    MPI_Irecv(&received, 1, MPI_INT, polls > 0 ? MPI_ANY_SOURCE : 0, tag, MPI_COMM_WORLD, &requests[0]);
    for (int i = 0; i < polls; i++) {
        count_call();
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    }
    count_call();
    MPI_Isend(&tag, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[1]);
    while (polls > 0 && !done)
        MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    count_call();
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    assert(received == tag);
}

static void on_breakpoint(int signal, siginfo_t *trap, void *context)
{
    (void)signal, (void)trap;
    *instruction = first_byte;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] = (greg_t)instruction;
    interruptions++;
    exchange(HANDLERS_TAG);
}

static void check_record(void)
{
    MPI_Comm_set_name(MPI_COMM_SELF, "self"); /* empties the journal */
    assert(!record->operations && !record->threads->row.call);
    const mpiwhy_channel_row *channel = record->contexts->channels;
    while (!channel->context)
        channel++;
    assert(memcmp(&channel->sent, &channel->received, sizeof channel->sent) == 0);
}

static void interrupt_at(unsigned char *address)
{
    instruction = address;
    first_byte = *address;
    assert(mprotect(address - (uintptr_t)address % getpagesize(), 1, PROT_READ | PROT_WRITE | PROT_EXEC) ==
           0);
    for (polls = 0; polls <= MOST_POLLS; polls += MOST_POLLS) {
        for (int call = 1; call <= polls + OTHER_CALLS; call++) {
            calls_until_breakpoint = 0;
            for (int round = 0; round < ROUNDS_TO_LEARN; round++)
                exchange(TAG);
            calls_until_breakpoint = call;
            exchange(TAG);
            *instruction = first_byte;
            check_record();
        }
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    record = dlsym(RTLD_DEFAULT, "mpiwhy_state");
    Dl_info recorder;
    dladdr(record, &recorder);
    sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_breakpoint, .sa_flags = SA_SIGINFO }, NULL);
    for (int i = 1; i < argc; i++)
        interrupt_at((unsigned char *)recorder.dli_fbase + strtoul(argv[i], NULL, 16));
    printf("%d interruptions\n", interruptions);
    return MPI_Finalize();
}
