/* In step 60 rank 0 alone sums the mass, which MPI pairs with the others' next sum.
 * ranks: 3
 */
#include <mpi.h>
#include <stdio.h>

static double global_sum(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    for (int step = 1; step <= 100; step++) {
        global_sum(0.5);
        if (rank == 0 && step == 60)
            printf("mass %g\n", global_sum(2));
        global_sum(3);
    }

    MPI_Finalize();
    return 0;
}
