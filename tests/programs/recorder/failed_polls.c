/* Rank 0 makes each kind of poll fail several times from one line, before rank 1 lets it succeed. It names
 * each kind, or says that this MPI lacks it. */
#include "mpir/recorder/state.h"

#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { TIMES = 5 };

static const volatile mpiwhy_state_t *record;
static int rank, cell, done, position;

#define IN_VAIN(call, ...) \
    for (int times = 1; rank == 0 && times <= TIMES; times++) { \
        uint64_t failures = record->threads->row.failed_polls; \
        assert(call(__VA_ARGS__) == MPI_SUCCESS && !done); \
        assert(record->threads->row.failed_polls == failures + 1); \
        assert(strcmp(record->threads->row.poll_call, #call) == 0); \
        dprintf(STDOUT_FILENO, "polled %s\n", #call); \
    }

static void poll_for_a_message(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Message message;
    MPI_Status status;
    if (rank == 0)
        MPI_Irecv(&cell, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    IN_VAIN(MPI_Iprobe, 1, 1, MPI_COMM_WORLD, &done, &status)
    IN_VAIN(MPI_Improbe, 1, 1, MPI_COMM_WORLD, &done, &message, &status)
    IN_VAIN(MPI_Test, &request, &done, &status)
    IN_VAIN(MPI_Testall, 1, &request, &done, &status)
    IN_VAIN(MPI_Testany, 1, &request, &position, &done, &status)
    IN_VAIN(MPI_Testsome, 1, &request, &done, &position, &status)
    IN_VAIN(MPI_Request_get_status, request, &done, &status)
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    IN_VAIN(MPI_Request_get_status_all, 1, &request, &done, &status)
    IN_VAIN(MPI_Request_get_status_any, 1, &request, &position, &done, &status)
    IN_VAIN(MPI_Request_get_status_some, 1, &request, &done, &position, &status)
#else
    dprintf(STDOUT_FILENO, "lacks MPI_Request_get_status_all\nlacks MPI_Request_get_status_any\n"
                           "lacks MPI_Request_get_status_some\n");
#endif
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Send(&cell, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void poll_for_a_partition(void)
{
#if MPI_VERSION >= 4
    MPI_Request request;
    if (rank == 0)
        MPI_Precv_init(&cell, 1, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Psend_init(&cell, 1, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    IN_VAIN(MPI_Parrived, request, 0, &done)
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Pready(0, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
#else
    dprintf(STDOUT_FILENO, "lacks MPI_Parrived\n");
#endif
}

static void poll_for_an_epoch(void)
{
    MPI_Win window;
    MPI_Group world, other;
    void *base;
    MPI_Win_allocate(sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_excl(world, 1, &rank, &other);
    if (rank == 0)
        MPI_Win_post(other, 0, window);
    IN_VAIN(MPI_Win_test, window, &done)
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Win_wait(window);
    } else {
        MPI_Win_start(other, 0, window);
        MPI_Win_complete(window);
    }
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    setlinebuf(stdout);
    record = dlsym(RTLD_DEFAULT, "mpiwhy_state");
    poll_for_a_message();
    poll_for_a_partition();
    poll_for_an_epoch();
    return MPI_Finalize();
}
