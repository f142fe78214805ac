/* Rank 1's listener keeps a mutex while it waits for a message, and the main thread needs that mutex.
 * ranks: 2
 * verdict: stalled
 * cause: outside-mpi
 * culprits: 1
 * says: mutex `inbox_lock`, which another of its threads holds during its MPI_Recv
 * never: only be slow
 */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>

static pthread_mutex_t inbox_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_listening;
static int inbox;

static void *listen_for_work(void *unused)
{
    pthread_mutex_lock(&inbox_lock);
    sem_post(&is_listening);
    MPI_Recv(&inbox, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* NAMED */
    pthread_mutex_unlock(&inbox_lock);
    return unused;
}

int main(int argc, char **argv)
{
    int rank, provided, total;
    pthread_t listener;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        sem_init(&is_listening, 0, 0);
        pthread_create(&listener, NULL, listen_for_work, NULL);
        sem_wait(&is_listening);
    }
    pthread_mutex_lock(&inbox_lock); /* NAMED */
    MPI_Allreduce(&inbox, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* NAMED */
    pthread_mutex_unlock(&inbox_lock);
    MPI_Finalize();
    return 0;
}
