/* A profiler whose wrappers end in a jump, so that its calls of MPI lie right below the recorder's frame. */
#include <mpi.h>
#include <stdio.h>

static long calls;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm)
{
    calls++;
    return PMPI_Send(buffer, count, type, peer, tag, comm);
}

int MPI_Testany(int count, MPI_Request *requests, int *indx, int *flag, MPI_Status *status)
{
    calls++;
    return PMPI_Testany(count, requests, indx, flag, status);
}

__attribute__((destructor)) static void tell_count(void)
{
    printf("profiled %ld calls\n", calls);
}
