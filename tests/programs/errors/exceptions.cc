/* Rank 0 waits in a barrier. Each other rank throws in the way that its argument names, and then stays in a
 * destructor or a handler. */
#include <csignal>
#include <mpi.h>
#include <stdexcept>
#include <string>
#include <unistd.h>

namespace solver
{
struct Context {
    virtual ~Context() = default;
    long step = 7;
};

struct Diverged : Context, virtual std::runtime_error {
    Diverged() : std::runtime_error("the residual grew")
    {
    }
};
} // namespace solver

static void announce()
{
    (void)!write(1, "ready\n", 6);
}

static void stay(int = 0)
{
    announce();
    for (;;)
        pause();
}

struct Stays {
    ~Stays()
    {
        stay();
    }
};

struct Meets {
    ~Meets()
    {
        int sum = 0;
        announce();
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
};

template <class Exception> __attribute__((noinline)) static void fail(const Exception &exception)
{
    throw exception; // the throw
}

static std::exception_ptr kept_exception()
{
    try {
        fail(std::length_error("dealt with"));
    } catch (...) {
        return std::current_exception();
    }
    return nullptr;
}

static void throw_as(const std::string &how)
{
    std::exception_ptr kept = kept_exception();
    try {
        if (how == "meeting") {
            Meets guard;
            fail(std::runtime_error("no mesh"));
        } else if (how == "derived") {
            Stays guard;
            fail(solver::Diverged());
        } else if (how == "again") {
            Stays guard;
            std::rethrow_exception(kept);
        } else if (how == "number") {
            Stays guard;
            fail(42);
        } else if (how == "caught") {
            fail(std::out_of_range("no such cell"));
        }
    } catch (...) {
        stay();
    }
    stay();
}

// NOLINTNEXTLINE(bugprone-exception-escape): one exception is meant to
int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank > 0 && rank < argc && std::string(argv[rank]) == "uncaught") {
        std::signal(SIGABRT, stay);
        fail(std::domain_error("no handler"));
    } else if (rank > 0 && rank < argc) {
        throw_as(argv[rank]);
    }
    announce();
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
