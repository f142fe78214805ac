/* Two neighbours exchange much data while a member without neighbours has yet to enter the call.
 * ranks: 3
 * verdict: finishes
 */
#include "late_member.h"

static MPI_Datatype type;
static MPI_Comm graph;

static void exchange(int rank)
{
    static char in[BYTES];
    int sent = 1, received = BYTES, start = 0;
    MPI_Neighbor_alltoallv(data, &sent, &start, type, in, &received, &start, MPI_BYTE, graph);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    type = slow_to_pack(BYTES);
    MPI_Graph_create(MPI_COMM_WORLD, 3, (int[]){ 1, 2, 2 }, (int[]){ 1, 0 }, 0, &graph);
    repeat_with_late_member(exchange);
    MPI_Finalize();
    return 0;
}
