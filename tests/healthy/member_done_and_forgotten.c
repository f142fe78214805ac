/* A correct, portable program. Rank 2 has little to give, so it is through the gather at once. It frees the
 * communicator, writes 40 files and waits in a collective, while ranks 0 and 1 still move data.
 * ranks: 3
 * verdict: finishes
 * only: openmpi
 */
#include "cue.h"
#include "slow_type.h"

#include <mpi.h>
#include <stdio.h>

enum { BYTES = 64 << 20 };
static char data[2 * BYTES];

int main(int argc, char **argv)
{
    int rank, counts[3] = { 0, BYTES, 4 }, starts[3] = { 0, 0, BYTES };
    char name[32];
    MPI_Comm gatherers;
    MPI_File file;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Datatype type = slow_to_pack(counts[rank]);
    do {
        MPI_Comm_dup(MPI_COMM_WORLD, &gatherers);
        MPI_Gatherv(rank == 0 ? MPI_IN_PLACE : data, 1, type, data, counts, starts, MPI_BYTE, 0, gatherers);
        MPI_Comm_free(&gatherers);
        for (int i = 0; rank == 2 && i < 40; i++) {
            sprintf(name, "part.%d", i);
            MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
            MPI_File_close(&file);
        }
    } while (!all_have_cue());
    MPI_Finalize();
    return 0;
}
