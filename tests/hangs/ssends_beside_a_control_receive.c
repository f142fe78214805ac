/* Both ranks send synchronously first. A receive that they keep posted for another purpose is not at fault.
 * ranks: 2
 * verdict: deadlock
 * cause: wait-cycle
 * culprits: 0 1
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int order;
    MPI_Request control;
    MPI_Irecv(&order, 1, MPI_INT, 1 - rank, 99, MPI_COMM_WORLD, &control);
    MPI_Ssend(&rank, 1, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
