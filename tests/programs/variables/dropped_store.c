/* Nothing reads the 2 in `phase` and `grid.level`, so optimized code leaves the 1 in their memory. */
#include <mpi.h>
#include <stdio.h>

struct grid {
    int nx;
    double spacing[4];
    int level;
};

volatile int sink;

__attribute__((noinline)) void look(const int *phase, const struct grid *grid)
{
    sink = *phase + grid->nx + grid->level;
}

__attribute__((noinline)) void wait_with(const int *unused, int *buffer)
{
    puts("ready");
    fflush(stdout);
    MPI_Recv(buffer, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    struct grid grid;
    int phase = argc;
    MPI_Init(NULL, NULL);
    grid.nx = 64;
    grid.level = argc;
    look(&phase, &grid);
    for (int step = 0; step < 10 * argc; step++) {
        phase = 2 * argc;
        grid.level = 2 * argc;
        if (step == 7)
            wait_with(&phase, &step);
        phase = 1;
        grid.level = 1;
        look(&phase, &grid);
    }
}
