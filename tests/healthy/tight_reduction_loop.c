/* Nearly all the time goes into one reduction, so every sample finds the same stack. It is never stalled.
 * ranks: 3
 * verdict: finishes
 * busy: yes
 * never: \Astalled
 */
#include "cue.h"

#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int round = 0, ends = 0; !ends; round++) {
        ends = round % 64 == 0 && has_cue();
        MPI_Allreduce(MPI_IN_PLACE, &ends, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
