! A function warns of a negative density, on rank 1 only, and is itself called from a print statement.
! ranks: 2
! verdict: stalled
! cause: outside-mpi
! culprits: 1
! says: I/O inside another I/O statement
! never: only be slow
module gas
contains
  real function pressure(density)
    real, intent(in) :: density
    if (density < 0) print *, 'negative density' ! NAMED
    pressure = 0.4 * density
  end function
end module

program tube
  use mpi
  use gas
  implicit none
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  print *, 'pressure', pressure(0.5 - rank) ! NAMED
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
