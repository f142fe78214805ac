/* Rank 1 throws inside a scope whose guard holds a barrier in its destructor, so no error is printed.
 * ranks: 3
 * verdict: deadlock | stalled
 * culprits: 1
 * says: runtime_error
 */
#include <cstdio>
#include <mpi.h>
#include <stdexcept>

struct Section {
    Section()
    {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    ~Section()
    {
        MPI_Barrier(MPI_COMM_WORLD); // NAMED
    }
};

static double viscosity(int rank, int step)
{
    if (rank == 1 && step == 2)
        throw std::runtime_error("the viscosity is negative");
    return 1;
}

static void assemble(int rank, int step)
{
    Section guard;
    double sum = viscosity(rank, step);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    try {
        for (int step = 0; step < 5; step++)
            assemble(rank, step);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}
