/* Both ranks receive first. Their idle threads may not call MPI at this level.
 * ranks: 2
 * verdict: deadlock
 * cause: wait-cycle
 * culprits: 0 1
 */
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

static void *idle(void *nothing)
{
    pause();
    return nothing;
}

int main(int argc, char **argv)
{
    int rank;
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int value;
    pthread_t second;
    pthread_create(&second, NULL, idle, NULL);
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
