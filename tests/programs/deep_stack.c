/* Each of two ranks waits for the other, at the bottom of a recursion in which every call has ten inlined. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define INLINED(name, inner) \
    static inline __attribute__((always_inline)) int name(int depth) \
    { \
        return inner(depth) + 1; \
    }

static int descend(int depth);

INLINED(first, descend)
INLINED(second, first)
INLINED(third, second)
INLINED(fourth, third)
INLINED(fifth, fourth)
INLINED(sixth, fifth)
INLINED(seventh, sixth)
INLINED(eighth, seventh)
INLINED(ninth, eighth)
INLINED(tenth, ninth)

static int descend(int depth)
{
    if (depth > 0)
        return tenth(depth - 1);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts("ready");
    fflush(stdout);
    return MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    return descend((int)strtol(argv[1], NULL, 10));
}
