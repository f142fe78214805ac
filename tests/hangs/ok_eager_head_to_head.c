/* Nothing goes wrong: small sends are buffered, so both ranks are often seen sending to each other with no
 * receive posted.
 * ranks: 2
 * verdict: finishes
 * cause: none
 * culprits: none
 * busy: yes
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, value = 0, go = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = MPI_Wtime();
    while (go) {
        for (int i = 0; i < 20; i++)
            MPI_Send(&value, 1, MPI_INT, 1 - rank, i, MPI_COMM_WORLD);
        for (int i = 19; i >= 0; i--)
            MPI_Recv(&value, 1, MPI_INT, 1 - rank, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        go = MPI_Wtime() - start < 4;
        MPI_Bcast(&go, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
