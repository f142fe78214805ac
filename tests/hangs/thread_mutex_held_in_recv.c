/* Rank 0's main thread holds a mutex while it waits for a reply, so its helper thread can never send the
 * request.
 * ranks: 2
 * verdict: stalled
 * cause: outside-mpi | wait-cycle | no-matching-send
 * culprits: 0 | 0 1
 */
#include <mpi.h>
#include <pthread.h>

static pthread_mutex_t big_lock = PTHREAD_MUTEX_INITIALIZER;

static void *ask(void *question)
{
    pthread_mutex_lock(&big_lock);
    MPI_Send(question, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    pthread_mutex_unlock(&big_lock);
    return NULL;
}

int main(int argc, char **argv)
{
    int rank, provided, word = 0;
    pthread_t helper;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        pthread_mutex_lock(&big_lock);
        pthread_create(&helper, NULL, ask, &rank);
        MPI_Recv(&word, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pthread_mutex_unlock(&big_lock);
        pthread_join(helper, NULL);
    } else {
        MPI_Recv(&word, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&word, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
