/* The launcher's task numbers differ from the MPI ranks, as under Cray's MPICH_RANK_REORDER_METHOD. Rank 2
 * waits for rank 1, which computes.
 * ranks: 3
 * verdict: finishes
 * only: mpich
 * around rank: swap_task_numbers.sh
 */
#include "cue.h"

#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, value = 0;
    setenv("PMI_RANK", getenv("TRUE_RANK") ?: "", 1);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        await_cue();
        MPI_Send(&value, 1, MPI_INT, 2, 0, MPI_COMM_WORLD);
    }
    if (rank == 2)
        MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
