/* Under MPI_THREAD_MULTIPLE, both threads of both ranks wait for a message.
 * ranks: 2
 * verdict: deadlock
 * cause: wait-cycle
 * culprits: 0 1
 */
#include <mpi.h>
#include <pthread.h>

static void *listen_to_other(void *rank)
{
    int value;
    MPI_Recv(&value, 1, MPI_INT, 1 - *(int *)rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

int main(int argc, char **argv)
{
    int rank;
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pthread_t second;
    pthread_create(&second, NULL, listen_to_other, &rank);
    listen_to_other(&rank);
    MPI_Finalize();
    return 0;
}
