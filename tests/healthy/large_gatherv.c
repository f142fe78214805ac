/* A large MPI_Gatherv is under way while a member has yet to enter it.
 * ranks: 3
 * verdict: finishes
 */
#include "late_member.h"

static MPI_Datatype type;

static void gather(int rank)
{
    int counts[3] = { 0, BYTES, 0 }, starts[3] = { 0 };
    MPI_Gatherv(rank == 0 ? MPI_IN_PLACE : data, rank == 1, type, data, counts, starts, MPI_BYTE, 0,
                MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    type = slow_to_pack(BYTES);
    repeat_with_late_member(gather);
    MPI_Finalize();
    return 0;
}
