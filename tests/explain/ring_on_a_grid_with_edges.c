/* The source wraps around, but the destination comes from a grid that is not periodic.
 * ranks: 3
 * verdict: deadlock
 * cause: peer-mismatch
 * culprits: 2
 * says: rank 0 waits for tag 0 from rank 2, but rank 2 sent it to MPI_PROC_NULL
 * says: unless the grid is periodic
 * needs: recorder
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, size, periodic = 0, left, right, out = 1, in;
    MPI_Comm ring;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &periodic, 0, &ring);
    MPI_Comm_rank(ring, &rank);
    MPI_Cart_shift(ring, 0, 1, &left, &right);
    left = (rank + size - 1) % size;
    MPI_Status status;
    for (int step = 0; step < 10; step++)
        MPI_Sendrecv(&out, 1, MPI_INT, right, 0, &in, 1, MPI_INT, left, 0, ring, &status); /* NAMED */
    MPI_Finalize();
    return 0;
}
