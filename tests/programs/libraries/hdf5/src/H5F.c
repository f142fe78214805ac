/* Stands in for an HDF5 that was built with -g, which no distribution ships. */
#include <mpi.h>

__attribute__((noinline)) int H5F_sync(int file)
{
    return MPI_Barrier(MPI_COMM_WORLD) + file;
}

int H5Fclose(int file)
{
    return H5F_sync(file);
}
