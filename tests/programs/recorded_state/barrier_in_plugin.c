/* Rank 0 joins a barrier from the constructor of a plugin, which is this file too, and waits for rank 1. Rank
 * 2 is late. By the calls that the recorder sees, rank 1 would wait in the barrier for rank 0. */
#include "own_record.h"

#include <dlfcn.h>
#include <mpi.h>

static MPI_Request request;

#ifdef PLUGIN
__attribute__((constructor)) static void load(void)
{
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
}

__attribute__((destructor)) static void unload(void)
{
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}
#else
int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    void *plugin = rank == 0 ? dlopen(argv[1], RTLD_LAZY | RTLD_DEEPBIND) : NULL;
    say_flags("ready");
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        dlclose(plugin);
        return MPI_Finalize();
    }
    if (rank == 2)
        wait_for_cue();
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
#endif
