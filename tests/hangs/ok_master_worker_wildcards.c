/* Nothing goes wrong: the master and two idle workers wait on each other through wildcard receives until
 * the worker with the slow task reports.
 * ranks: 4
 * verdict: finishes
 * cause: none
 * culprits: none
 */
#include <mpi.h>
#include <unistd.h>

enum { TASKS = 12, IDLE = 1, WORK, STOP };

int main(int argc, char **argv)
{
    int rank, task = 0;
    MPI_Status status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        for (int asked = 0; asked < TASKS + 3; asked++) {
            MPI_Recv(&task, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
            if (asked < TASKS)
                MPI_Send(&asked, 1, MPI_INT, status.MPI_SOURCE, WORK, MPI_COMM_WORLD);
        }
        for (int worker = 1; worker < 4; worker++)
            MPI_Send(&task, 1, MPI_INT, worker, STOP, MPI_COMM_WORLD);
    } else {
        for (;;) {
            MPI_Send(&task, 1, MPI_INT, 0, IDLE, MPI_COMM_WORLD);
            MPI_Recv(&task, 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
            if (status.MPI_TAG == STOP)
                break;
            usleep(task == 0 ? 4000000 : 20000);
        }
    }
    MPI_Finalize();
    return 0;
}
