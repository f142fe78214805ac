! Rank 1 has nothing to write, and leaves out a collective put of PnetCDF.
! ranks: 3
! verdict: deadlock | stalled
! culprits: 1
! says: \bnf90mpi_close\b
! says: (?i)help:.*NetCDF
! never: DUP FROM|\btag\b
! build: -I/usr/lib/x86_64-linux-gnu/fortran/gfortran-mod-15
! packages: pnetcdf
! only: openmpi
program history
  use mpi
  use pnetcdf
  implicit none
  integer :: me, code, file, cells, depth
  real(8) :: mine(10) = 1
  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, code)
  code = nf90mpi_create(MPI_COMM_WORLD, "history.nc", NF90_CLOBBER, MPI_INFO_NULL, file)
  code = nf90mpi_def_dim(file, "cells", 30_MPI_OFFSET_KIND, cells)
  code = nf90mpi_def_var(file, "depth", NF90_DOUBLE, [cells], depth)
  code = nf90mpi_enddef(file)
  if (me /= 1) code = nf90mpi_put_var_all(file, depth, mine, start=[10_MPI_OFFSET_KIND * me + 1]) ! NAMED
  code = nf90mpi_close(file) ! NAMED
  call MPI_Finalize(code)
end program
