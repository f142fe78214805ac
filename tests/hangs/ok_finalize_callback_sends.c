/* Nothing goes wrong: rank 0 sends from a slow callback of MPI_Finalize, for which rank 1 waits.
 * ranks: 2
 * verdict: finishes
 * cause: none
 * culprits: none
 */
#include <mpi.h>
#include <unistd.h>

static int say_goodbye(MPI_Comm comm, int key, void *value, void *extra)
{
    sleep(4);
    return MPI_Send(&key, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int key;
    if (rank == 0) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    } else {
        MPI_Recv(&key, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
