/* One rank's repeated calls are interrupted by other calls: `signals` or `jumps`. It checks its messages. */
#include "mpir/recorder/state.h"

#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <x86intrin.h>

enum { TAG = 5, IDLE_TAG = 6, NO_SUCH_RANK = 5, ROUNDS = 3, LONGEST_STRIDE = 7, TRAP_FLAG = 0x100 };

static mpiwhy_state_t *record;
static volatile int interruptions;

static void exchange(int tag)
{
    static int sent;
    int received[2] = { 0 };
    MPI_Request requests[2];
    sent++;
    MPI_Irecv(&received[0], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Send(&sent, 1, MPI_INT, 0, TAG, MPI_COMM_WORLD);
    MPI_Isend(&sent, 1, MPI_INT, 0, TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Recv(&received[1], 1, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    assert(received[0] == sent && received[1] == sent);
}

static struct dl_find_object recorder;
static int stride;

static void probe(void)
{
    int found;
    MPI_Iprobe(0, IDLE_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    assert(!found);
}

/* Only the recorder is interrupted, as MPI itself need not bear it. */
static void on_trap(int signal, siginfo_t *trap, void *context)
{
    (void)signal, (void)context;
    static int steps;
    if (trap->si_addr < recorder.dlfo_map_start || trap->si_addr >= recorder.dlfo_map_end || ++steps % stride)
        return;
    interruptions++;
    probe();
}

static void interrupt_with_signals(void)
{
    _dl_find_object(record, &recorder);
    sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO }, NULL);
    probe();
    exchange(TAG);
    for (stride = 1; stride <= LONGEST_STRIDE; stride++) {
        __writeeflags(__readeflags() | TRAP_FLAG);
        for (int round = 0; round < ROUNDS; round++)
            exchange(round ? TAG : MPI_ANY_TAG);
        __writeeflags(__readeflags() & ~TRAP_FLAG);
    }
}

static MPI_Comm failing;
static MPI_Request left_pending;
static int left_received;

static void receive_one(void)
{
    int two[2] = { 0 };
    MPI_Recv(two, 1, MPI_INT, 0, TAG, failing, MPI_STATUS_IGNORE);
}

static void post_receive(void)
{
    MPI_Irecv(&left_received, 1, MPI_INT, 0, IDLE_TAG, MPI_COMM_WORLD, &left_pending);
}

static bool lists_a_receive(void)
{
    probe(); /* empties the journal */
    for (const mpiwhy_operation *operation = record->operations; operation; operation = operation->next)
        if (operation->row.kind == OPERATION_RECEIVE && operation->row.tag == IDLE_TAG)
            return true;
    return false;
}

static void satisfy_receive(void)
{
    assert(lists_a_receive());
    int sent = interruptions + 1;
    MPI_Send(&sent, 1, MPI_INT, 0, IDLE_TAG, MPI_COMM_WORLD);
    MPI_Wait(&left_pending, MPI_STATUS_IGNORE);
    assert(left_received == sent);
}

__attribute__((noinline)) static void fail_from_below(void)
{
    volatile char depth[4096] = { 0 };
    MPI_Send(NULL, depth[0], MPI_INT, NO_SUCH_RANK, TAG, failing);
}

/* It jumps out of a second call that fails, and then repeats a call while the first has not returned. */
static void on_error(MPI_Comm *comm, int *code, ...) // NOLINT(readability-non-const-parameter): MPI's type
{
    (void)comm, (void)code;
    static jmp_buf back;
    static volatile int is_within;
    if (is_within)
        longjmp(back, 1);
    is_within = 1;
    if (!setjmp(back))
        fail_from_below();
    is_within = 0;
    probe();
    post_receive();
    interruptions++;
}

static void interrupt_with_jumps(void)
{
    MPI_Errhandler handler;
    MPI_Comm_dup(MPI_COMM_WORLD, &failing);
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(failing, handler);
    for (int round = 0; round < 4 * ROUNDS; round++) {
        int two[2] = { 0 }, fails = round % 2;
        MPI_Request request;
        MPI_Isend(two, 1 + fails, MPI_INT, 0, TAG, failing, &request);
        probe(); /* so that the receive's entry is the journal's first */
        receive_one();
        if (!fails)
            post_receive();
        satisfy_receive();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        exchange(TAG);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    record = dlsym(RTLD_DEFAULT, "mpiwhy_state");
    strcmp(argv[1], "signals") == 0 ? interrupt_with_signals() : interrupt_with_jumps();
    printf("%d interruptions\n", interruptions);
    return MPI_Finalize();
}
