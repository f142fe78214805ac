! Open MPI's binding returns from an empty MPI_Waitall without calling the C function.
subroutine wait_for_nothing() bind(c)
  use mpi
  implicit none
  integer :: requests(1), error

  call MPI_Waitall(0, requests, MPI_STATUSES_IGNORE, error)
end subroutine
