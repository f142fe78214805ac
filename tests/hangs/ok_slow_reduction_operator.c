/* Nothing goes wrong: the root spends four seconds in its own operator, while the other rank waits for its
 * next message.
 * ranks: 2
 * verdict: finishes
 * cause: none
 * culprits: none
 */
#include <mpi.h>
#include <unistd.h>

static void add_slowly(void *in, void *out, int *count, MPI_Datatype *type)
{
    sleep(4);
    *(int *)out += *(int *)in;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int sum = 0;
    MPI_Op op;
    MPI_Op_create(add_slowly, 1, &op);
    MPI_Reduce(&rank, &sum, 1, MPI_INT, op, 0, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Send(&sum, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(&sum, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
