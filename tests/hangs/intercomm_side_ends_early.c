/* The model on ranks 2 and 3 ends one step early and enters the closing intercommunicator barrier, while
 * rank 0 waits for its next report.
 * ranks: 4
 * verdict: deadlock
 * cause: no-matching-send | wait-cycle
 * culprits: 0 2 | 2 | 2 3
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, date = 0;
    MPI_Comm model, bridge;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int side = rank / 2, steps = side == 0 ? 3 : 2;
    MPI_Comm_split(MPI_COMM_WORLD, side, rank, &model);
    MPI_Intercomm_create(model, 0, MPI_COMM_WORLD, side == 0 ? 2 : 0, 77, &bridge);
    for (int step = 0; step < steps; step++) {
        if (rank == 2)
            MPI_Send(&step, 1, MPI_INT, 0, 1, bridge);
        if (rank == 0) /* remote rank 0 is world rank 2 */
            MPI_Recv(&date, 1, MPI_INT, 0, 1, bridge, MPI_STATUS_IGNORE);
        MPI_Bcast(&date, 1, MPI_INT, 0, model);
    }
    MPI_Barrier(bridge);
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&model);
    MPI_Finalize();
    return 0;
}
