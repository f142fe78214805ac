/* Nothing goes wrong: both main threads wait in MPI_Recv for each other, but a helper thread of rank 0
 * sends after four seconds.
 * ranks: 2
 * verdict: finishes
 * cause: none
 * culprits: none
 */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

static void *ask(void *question)
{
    sleep(4);
    MPI_Send(question, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    return NULL;
}

int main(int argc, char **argv)
{
    int rank, provided, word = 0;
    pthread_t helper;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        pthread_create(&helper, NULL, ask, &rank);
        MPI_Recv(&word, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pthread_join(helper, NULL);
    } else {
        MPI_Recv(&word, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&word, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
