/* Not linked to MPI: opens the library that its argument names, privately, and looks up each call. */
#include <dlfcn.h>
#include <mpi.h>

static void *library;

#define FOUND(name) ((__typeof__(name) *)dlsym(library, #name))
#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)dlsym(library, #global))
#endif

int main(int argc, char **argv)
{
    int rank, cell = 0;
    library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    FOUND(MPI_Init)(&argc, &argv);
    FOUND(MPI_Comm_rank)(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        FOUND(MPI_Send)(&cell, 1, MPI_INT, 1, 7, MPI_COMM_WORLD); // the send
    else
        FOUND(MPI_Recv)(&cell, 1, MPI_INT, 0, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // the receive
    FOUND(MPI_Barrier)(MPI_COMM_WORLD);
    return FOUND(MPI_Finalize)();
}
