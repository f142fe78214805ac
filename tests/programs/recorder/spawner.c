/* Spawns one copy of itself, and talks to it through both kinds of communicator. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Comm parent, intercomm, merged;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    int is_child = parent != MPI_COMM_NULL, number = 20, sum = 0;
    intercomm = parent;
    if (!is_child)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &intercomm,
                       MPI_ERRCODES_IGNORE);
    number += is_child;
    MPI_Sendrecv_replace(&number, 1, MPI_INT, 0, 1, MPI_ANY_SOURCE, 1, intercomm, MPI_STATUS_IGNORE);
    MPI_Intercomm_merge(intercomm, is_child, &merged);
    MPI_Allreduce(&number, &sum, 1, MPI_INT, MPI_SUM, merged);
    if (!is_child)
        printf("got %d, sum %d\n", number, sum);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&intercomm);
    return MPI_Finalize();
}
