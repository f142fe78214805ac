/* Both ranks receive first. A thread of rank 0 waits on a semaphore that a timer's signal handler posts, and
 * then sends. The handler makes no MPI call.
 * ranks: 2
 * verdict: finishes
 * only: mpich
 */
#include "cue.h"

#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

static sem_t is_time;

static void on_alarm(int number)
{
    if (access("cue", F_OK) == 0)
        sem_post(&is_time);
    else
        alarm(1);
}

static void *send_late(void *unused)
{
    has_cue();
    while (sem_wait(&is_time) != 0)
        continue;
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return unused;
}

int main(int argc, char **argv)
{
    int rank, provided;
    pthread_t sender;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        sem_init(&is_time, 0, 0);
        signal(SIGALRM, on_alarm);
        alarm(1);
        pthread_create(&sender, NULL, send_late, NULL);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pthread_join(sender, NULL);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
