/* Ranks 0 and 1 wait in or behind MPIX_ calls that the recorder does not wrap, for rank 2, which is late. */
#include "own_record.h"

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

int main(int argc, char **argv)
{
    int rank, cell = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#ifdef OPEN_MPI
    MPI_Request request;
    MPIX_Allreduce_init(MPI_IN_PLACE, &cell, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    say("ready");
    if (rank == 2)
        wait_for_cue();
    MPI_Start(&request);
    if (rank == 1)
        MPI_Recv(&cell, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
#elif defined MPIX_STREAM_NULL
    MPI_Comm comm;
    MPIX_Stream stream = MPIX_STREAM_NULL;
    MPIX_Stream_comm_create_multiplex(MPI_COMM_WORLD, 1, &stream, &comm);
    say("ready");
    if (rank == 2) {
        wait_for_cue();
        MPIX_Stream_send(&cell, 1, MPI_INT, 0, 0, comm, 0, 0);
    } else if (rank == 1) {
        MPI_Recv(&cell, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&cell, 1, MPI_INT, 2, 0, comm, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&comm);
#endif
    if (rank == 0)
        MPI_Send(&cell, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
