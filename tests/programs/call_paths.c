/* Hangs that reach MPI through wrappers. The argument picks one; a comment marks each line that a test seeks.
 */
#include <mpi.h>
#include <string.h>

static int rank, size;

static void sum(int *value, MPI_Comm comm)
{
    MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INT, // the wrapper
                  MPI_SUM, comm);
}

static void synchronize(void)
{
    MPI_Barrier(MPI_COMM_WORLD); // the barrier
}

static void monitor(int *value)
{
    sum(value, MPI_COMM_WORLD); // in monitor
}

static void step(void)
{
    int value = 1;
    if (rank == 0)
        monitor(&value); // the extra call
    synchronize(); // the usual call
}

static void descend(int depth) // NOLINT(misc-no-recursion)
{
    int value = 1;
    if (depth > 0)
        descend(depth - 1); // the recursion
    else if (rank == 0)
        sum(&value, MPI_COMM_WORLD);
}

/* Each rank waits for the next one, at a depth of its own. */
static void wait_at_depth(int depth) // NOLINT(misc-no-recursion)
{
    if (depth > 0)
        wait_at_depth(depth - 1);
    else
        MPI_Recv(NULL, 0, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void use_two_communicators(void)
{
    MPI_Comm comms[2];
    int value = 1;
    for (int i = 0; i < 2; i++)
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comms[i]); // the split
    sum(&value, comms[rank % 2]);
}

static void reduce_differently(void)
{
    int value = 1;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, rank == 0 ? MPI_MAX : MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        sum(&value, MPI_COMM_WORLD);
}

static void run(const char *name)
{
    if (strcmp(name, "wrapper") == 0)
        step(); // where the paths are equal
    if (strcmp(name, "recursion") == 0)
        descend(200); // the start of the recursion
    if (strcmp(name, "depths") == 0)
        wait_at_depth(10 + rank);
    if (strcmp(name, "communicators") == 0)
        use_two_communicators();
    if (strcmp(name, "operations") == 0)
        reduce_differently();
    synchronize();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    run(argv[1]); // in main
    MPI_Finalize();
    return 0;
}
