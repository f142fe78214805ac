/* Both ranks wait to receive. A function that MPICH polls on rank 0 sends when the cue comes. */
#include "own_record.h"

#include <mpi.h>
#include <pthread.h>

#ifdef MPIX_STREAM_NULL /* older MPIs lack these calls */
static int cell;
static MPI_Request request;
static volatile int cued;

static int send_on_cue(MPIX_Async_thing thing)
{
    if (!cued)
        return MPIX_ASYNC_NOPROGRESS;
    MPI_Isend(&cell, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    return MPIX_ASYNC_DONE;
}

static void *watch_for_cue(void *unused)
{
    wait_for_cue();
    cued = 1;
    return unused;
}

int main(int argc, char **argv)
{
    int rank, provided;
    pthread_t watcher;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        pthread_create(&watcher, NULL, watch_for_cue, NULL);
        MPIX_Async_start(send_on_cue, NULL, MPIX_STREAM_NULL);
    }
    say("ready %d: pending %d", rank, has_flag(PROCESS_CALLBACKS_PENDING));
    MPI_Recv(&cell, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else
        MPI_Send(&cell, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
#endif
