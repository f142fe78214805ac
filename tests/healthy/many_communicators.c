/* 30,000 communicators are never freed. The job then computes.
 * ranks: 2
 * verdict: finishes
 * only: openmpi
 * unrecorded: too
 */
#include "cue.h"

#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Comm leaked;
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 30000; i++)
        MPI_Comm_dup(MPI_COMM_SELF, &leaked); /* waits for no other rank on a loaded machine */
    await_cue();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
