/* A large MPI_Alltoallw is under way while a member has yet to enter it.
 * ranks: 3
 * verdict: finishes
 */
#include "late_member.h"

static MPI_Datatype type;

static void exchange(int rank)
{
    static char in[BYTES];
    int sent[3] = { rank == 1 }, received[3] = { 0, rank == 0 ? BYTES : 0 }, starts[3] = { 0 };
    MPI_Datatype sent_types[3] = { type, type, type }, received_types[3] = { MPI_BYTE, MPI_BYTE, MPI_BYTE };
    MPI_Alltoallw(data, sent, starts, sent_types, in, received, starts, received_types, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    type = slow_to_pack(BYTES);
    repeat_with_late_member(exchange);
    MPI_Finalize();
    return 0;
}
