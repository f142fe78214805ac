/* A spawned child rejects its input and waits to be dismissed without reporting, while parent rank 0 waits
 * for its report.
 * ranks: 2
 * verdict: deadlock
 * cause: no-matching-send | wait-cycle | collective-missing
 * culprits: 0 | 2 | 0 2
 * only: openmpi
 */
/* Open MPI only: MPI_Comm_spawn fails under Debian MPICH 4.0.2 (ch4:ucx). */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, word = 0, input_ok = 0;
    MPI_Comm parent, child;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) { /* the real culprit, in a world of its own */
        if (input_ok)
            MPI_Send(&word, 1, MPI_INT, 0, 1, parent);
        MPI_Barrier(parent);
        MPI_Comm_disconnect(&parent);
    } else {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &child,
                       MPI_ERRCODES_IGNORE);
        if (rank == 0)
            MPI_Recv(&word, 1, MPI_INT, 0, 1, child, MPI_STATUS_IGNORE);
        MPI_Barrier(child);
        MPI_Comm_disconnect(&child);
    }
    MPI_Finalize();
    return 0;
}
