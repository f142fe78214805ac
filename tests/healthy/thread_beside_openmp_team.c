/* Both ranks receive first, beside an idle OpenMP team. One more thread of rank 0 sleeps, and then sends.
 * With an argument there is no such thread, and the job is deadlocked.
 * ranks: 2
 * verdict: finishes
 * build: -fopenmp
 */
#include "cue.h"

#include <mpi.h>
#include <pthread.h>

static void *send_late(void *unused)
{
    await_cue();
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return unused;
}

int main(int argc, char **argv)
{
    int rank, provided, team = 0;
    pthread_t sender;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel num_threads(3) reduction(+ : team)
    team++;
    if (team != 3 || provided != MPI_THREAD_MULTIPLE)
        MPI_Abort(MPI_COMM_WORLD, 1);
    int has_sender = rank == 0 && argc == 1;
    if (has_sender)
        pthread_create(&sender, NULL, send_late, NULL);
    MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    if (has_sender)
        pthread_join(sender, NULL);
    MPI_Finalize();
    return 0;
}
