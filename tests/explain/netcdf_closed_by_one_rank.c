/* All ranks create a NetCDF file, but only rank 0 closes it.
 * ranks: 3
 * verdict: deadlock | stalled
 * culprits: 0
 * says: \bnc_close\b
 * says: (?i)help:.*NetCDF
 * never: DUP FROM|\btag\b
 * build: -I/usr/lib/x86_64-linux-gnu/netcdf/mpi/include
 * packages: netcdf-mpi
 * only: openmpi
 */
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>

int main(int argc, char **argv)
{
    int rank, file, cells, depth;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    nc_create_par("ocean.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file);
    nc_def_dim(file, "cells", 30, &cells);
    nc_def_var(file, "depth", NC_DOUBLE, 1, &cells, &depth);
    nc_enddef(file);
    if (rank == 0)
        nc_close(file); /* NAMED */
    MPI_Barrier(MPI_COMM_WORLD); /* NAMED */
    MPI_Finalize();
    return 0;
}
