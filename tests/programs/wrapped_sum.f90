! Rank 0 leaves the loop a step early, so the others wait for it in a wrapper. Needs 3 ranks.
module parallel
  use mpi
  implicit none
contains
  subroutine global_sum(total)
    real(8), intent(inout) :: total
    integer :: error
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  end subroutine
end module

program wrapped_sum
  use parallel
  implicit none
  integer :: rank, step, last_step, error
  real(8) :: energy
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  last_step = merge(16, 17, rank == 0)
  do step = 1, last_step
    energy = 0.5d0
    call global_sum(energy)
  end do
  call MPI_Finalize(error)
end program
