/* Nothing goes wrong: a callback of MPI_Finalize spends five seconds in MPI_Wtime, then sends.
 * ranks: 2
 * verdict: finishes
 * cause: none
 * culprits: none
 */
#include <mpi.h>
#include <stddef.h>

static int send_later(MPI_Comm comm, int key, void *value, void *extra)
{
    for (double end = MPI_Wtime() + 5; MPI_Wtime() < end;)
        continue;
    return MPI_Send(&key, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int key;
    if (rank == 0) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_later, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    } else {
        MPI_Recv(&key, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
