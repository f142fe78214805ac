/* The poll function of MPICH's extended generalized request sends, from inside MPI_Waitall, once local work
 * is over.
 * ranks: 2
 * verdict: finishes
 * only: mpich
 */
#include "cue.h"

#include <mpi.h>
#include <pthread.h>

static MPI_Request work_request;
static _Atomic int work_is_done;

static void *work(void *unused)
{
    await_cue();
    work_is_done = 1;
    return unused;
}

static int query(void *state, MPI_Status *status)
{
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int release(void *state)
{
    return MPI_SUCCESS;
}
static int cancel(void *state, int complete)
{
    return MPI_SUCCESS;
}

static int poll_work(void *state, MPI_Status *status)
{
    static int sent;
    if (work_is_done && !sent++) {
        MPI_Send(&sent, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Grequest_complete(work_request);
    }
    return MPI_SUCCESS;
}

static int wait_work(int count, void **states, double timeout, MPI_Status *status)
{
    return poll_work(NULL, status);
}

int main(int argc, char **argv)
{
    int rank, value;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &value);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Request requests[2];
        pthread_t worker;
        pthread_create(&worker, NULL, work, NULL);
        MPIX_Grequest_start(query, release, cancel, poll_work, wait_work, NULL, &work_request);
        requests[0] = work_request;
        MPI_Irecv(&value, 1, MPI_INT, 1, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
