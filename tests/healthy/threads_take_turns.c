/* Both ranks receive first. Three more threads of rank 0 wake each other in turn, and in the end one sends.
 * Read one after another, all three can seem to be idle.
 * ranks: 2
 * verdict: finishes
 * only: mpich
 */
#include "cue.h"

#include <mpi.h>
#include <pthread.h>
#include <stdint.h>

enum { THREADS = 3, TURNS_BETWEEN_CUES = 100 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_turn[THREADS] = { PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                            PTHREAD_COND_INITIALIZER };
static unsigned turn;
static int is_over;

static void *take_turns(void *number)
{
    uintptr_t own = (uintptr_t)number;
    pthread_mutex_lock(&lock);
    while (!is_over) {
        if (turn % THREADS == own) {
            is_over = turn++ % TURNS_BETWEEN_CUES == 0 && has_cue();
            pthread_cond_signal(&has_turn[turn % THREADS]);
        } else {
            pthread_cond_wait(&has_turn[own], &lock);
        }
    }
    pthread_cond_signal(&has_turn[(own + 1) % THREADS]);
    pthread_mutex_unlock(&lock);
    if (own == 0)
        MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return NULL;
}

int main(int argc, char **argv)
{
    int rank, provided;
    pthread_t threads[THREADS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        for (uintptr_t i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, take_turns, (void *)i);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
