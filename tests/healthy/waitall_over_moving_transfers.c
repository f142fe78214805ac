/* A bulk exchange of matched 8 MB pieces. One small send in the same wait is received only after it, and is
 * buffered.
 * ranks: 2
 * verdict: finishes
 * only: openmpi
 */
#include "cue.h"
#include "slow_type.h"

#include <mpi.h>

enum { PIECE = 8 << 20, PIECES = 8 };
static char out[2 * PIECE], in[PIECES][PIECE];

int main(int argc, char **argv)
{
    int rank, header[128] = { 0 }, got[128];
    MPI_Request requests[2 * PIECES + 1];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Datatype piece = slow_to_pack(PIECE);
    do {
        int pending = 0;
        MPI_Isend(header, 128, MPI_INT, 1 - rank, PIECES, MPI_COMM_WORLD, &requests[pending++]);
        for (int i = 0; i < PIECES; i++)
            MPI_Irecv(in[i], PIECE, MPI_BYTE, 1 - rank, i, MPI_COMM_WORLD, &requests[pending++]);
        for (int i = 0; i < PIECES; i++)
            MPI_Isend(out, 1, piece, 1 - rank, i, MPI_COMM_WORLD, &requests[pending++]);
        MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
        MPI_Recv(got, 128, MPI_INT, 1 - rank, PIECES, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } while (!all_have_cue());
    MPI_Finalize();
    return 0;
}
