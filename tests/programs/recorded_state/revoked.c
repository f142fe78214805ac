/* Ranks 0 and 1 wait for each other until rank 2 gets the cue and revokes the communicator. */
#include "own_record.h"

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

int main(int argc, char **argv)
{
    int rank, cell, result;
    MPI_Comm comm;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Barrier(MPI_COMM_WORLD);
    say_flags("ready");
    if (rank == 2) {
        wait_for_cue();
        result = MPIX_Comm_revoke(comm);
        say_flags("revoked");
    } else {
        result = MPI_Recv(&cell, 1, MPI_INT, !rank, 0, comm, MPI_STATUS_IGNORE) == MPI_SUCCESS;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return result;
}
