/* Both ranks receive first. A thread of rank 0, whose function is named like Open MPI's, sends late.
 * ranks: 2
 * verdict: finishes
 * only: openmpi
 */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <unistd.h>

static void *opal_opacity(void *unused)
{
    /* A frame of await_cue() would show that the thread is the program's. */
    close(creat("ready", 0600));
    while (access("cue", F_OK) != 0)
        usleep(10000);
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return unused;
}

int main(int argc, char **argv)
{
    int rank, provided;
    pthread_t sender = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        pthread_create(&sender, NULL, opal_opacity, NULL);
    MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    else
        pthread_join(sender, NULL);
    MPI_Finalize();
    return 0;
}
