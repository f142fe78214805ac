/* Nothing goes wrong: 5000 messages with other tags pile up while rank 0 waits for one late message, and
 * all are received afterwards.
 * ranks: 3
 * verdict: finishes
 * cause: none
 * culprits: none
 */
#include <mpi.h>
#include <unistd.h>

enum { COUNT = 5000, LATE = 9999 };
static MPI_Request request[COUNT];
static MPI_Status status[COUNT];

int main(int argc, char **argv)
{
    int rank, word = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Recv(&word, 1, MPI_INT, 1, LATE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int tag = COUNT - 1; tag >= 0; tag--)
            MPI_Recv(&word, 1, MPI_INT, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        for (int tag = 0; tag < COUNT; tag++)
            MPI_Isend(&rank, 1, MPI_INT, 0, tag, MPI_COMM_WORLD, &request[tag]);
        MPI_Recv(&word, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&word, 1, MPI_INT, 0, LATE, MPI_COMM_WORLD);
        MPI_Waitall(COUNT, request, status);
    } else {
        usleep(3500000);
        MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
