/* Two ranks do what the first argument names, and say "ready". Then each waits for tag 8 from the other, or,
 * given a second argument, stays outside MPI. */
#include <mpi.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <unistd.h>

static int rank, cell;

static void throw_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI failed");
}

static void make_errors_throw()
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
}

/* The exception passes through the recorder, and leaves its call unfinished. */
static void catch_error_from_handler()
{
    make_errors_throw();
    try {
        MPI_Recv(&cell, -1, MPI_INT, 1 - rank, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } catch (const std::runtime_error &error) {
        printf("caught %s\n", error.what());
    }
}

/* The call that fails takes its fast path. The next one lies deeper, for it has an argument on the stack. */
static int receive_after_failed_cached_call()
{
    make_errors_throw();
    for (int left = 20; left >= 0; left--) {
        try {
            MPI_Send(left ? &cell : nullptr, 1, MPI_INT, 1 - rank, 5, MPI_COMM_WORLD);
        } catch (const std::runtime_error &error) {
            dprintf(STDOUT_FILENO, "caught %s, and is ready\n", error.what());
        }
    }
    return MPI_Recv(&cell, 1, MPI_INT, 1 - rank, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void use_many_communicators()
{
    for (int round = 0; round < 70000; round++) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_SELF, &copy);
        MPI_Sendrecv(&round, 1, MPI_INT, 0, 1, &cell, 1, MPI_INT, 0, 1, copy, MPI_STATUS_IGNORE);
        MPI_Comm_free(&copy);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::string what = argv[1];
    if (what == "exception")
        catch_error_from_handler();
    else if (what == "exception-in-repeat")
        return receive_after_failed_cached_call();
    else if (what == "many-communicators")
        use_many_communicators();
    printf("rank %d is ready\n", rank);
    fflush(stdout);
    if (argc > 2)
        return pause();
    MPI_Recv(&cell, 1, MPI_INT, 1 - rank, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
