/* A profiler that is linked into the program, and so comes ahead of the recorder. */
#include <mpi.h>

volatile int profiled_sends;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    int result = PMPI_Send(buffer, count, type, peer, tag, comm);
    profiled_sends++;
    return result;
}
