! The file is opened for all ranks, but only rank 0 makes the call.
! ranks: 3
! verdict: deadlock | stalled
! culprits: 0
! says: \bh5fcreate_f\b
! says: (?i)help:.*HDF5
! never: DUP FROM|\btag\b
! build: -Wl,--no-as-needed -lhdf5_openmpi_fortran
! packages: hdf5-openmpi
! only: openmpi
program restart
  use mpi
  use hdf5
  implicit none
  integer :: me, code
  integer(hid_t) :: access, file
  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, code)
  call h5open_f(code)
  call h5pcreate_f(H5P_FILE_ACCESS_F, access, code)
  call h5pset_fapl_mpio_f(access, MPI_COMM_WORLD, MPI_INFO_NULL, code)
  if (me == 0) call h5fcreate_f("restart.h5", H5F_ACC_TRUNC_F, file, code, access_prp=access) ! NAMED
  call MPI_Barrier(MPI_COMM_WORLD, code) ! NAMED
  call MPI_Finalize(code)
end program
