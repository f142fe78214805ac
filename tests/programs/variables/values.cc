// Every rank waits in a receive, inside a member function.
#include <array>
#include <cstdio>
#include <memory>
#include <mpi.h>
#include <string>
#include <vector>

namespace settings
{
int retries = 3;
}

struct Base {
    int inherited = 11;
};

struct Solver : Base {
    static long instances;
    std::string name = "a name that is too long to be kept inline";
    std::vector<double> weights{ 0.5, 1.5, 2.5 };
    int iteration = 0;

    __attribute__((noinline)) int exchange(const int &peer, std::string &note)
    {
        int answer;
        std::puts("ready");
        std::fflush(stdout);
        MPI_Recv(&answer, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return answer + peer + iteration + note.size();
    }
};

long Solver::instances = 1;
std::array<int, 3> dims{ 4, 5, 6 };
std::unique_ptr<Base> owned(new Base);

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Solver solver;
    solver.iteration = 40 + rank;
    std::string note = "short";
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int next = (rank + 1) % size;
    __asm__ volatile("" : : "r"(&solver), "r"(&next), "r"(&note) : "memory");
    int result = solver.exchange(next, note);
    __asm__ volatile("" : : "r"(&solver), "r"(&next), "r"(&note) : "memory");
    MPI_Finalize();
    return result;
}
