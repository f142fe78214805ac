/* Rank 2 is through the gather at once, and exits, while ranks 0 and 1 still move data. MPI_Finalize need not
 * wait for other ranks, and with this option Open MPI's does not.
 * ranks: 3
 * verdict: finishes
 * only: openmpi
 * openmpi: --mca async_mpi_finalize 1
 */
#include "slow_type.h"

#include <mpi.h>

enum { BYTES = 192 << 20 };
static char data[2 * BYTES];

int main(int argc, char **argv)
{
    int rank, counts[3] = { 0, BYTES, 4 }, starts[3] = { 0, 0, BYTES };
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Gatherv(rank == 0 ? MPI_IN_PLACE : data, 1, slow_to_pack(counts[rank]), data, counts, starts,
                MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
