! Rank 1 skips a reduction in step 12. The compiler inlines the wrapper, whose other call ends the loop.
! ranks: 3
! verdict: deadlock | stalled
! cause: out-of-step
! culprits: 1
! never: line unknown
! needs: recorder
! build: -O2
! only: openmpi
module parallel
  use mpi
  integer :: me, code
contains
  subroutine global_max(x)
    real(8) :: x
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, code)
  end subroutine
end module

program model
  use parallel
  implicit none
  integer :: step
  real(8) :: ice, heat
  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, code)
  do step = 1, 40
    ice = 1; heat = 2
    if (me /= 1 .or. step /= 12) then
      call global_max(ice) ! NAMED
      ice = 0
    end if
    call global_max(heat) ! NAMED
  end do
  call MPI_Finalize(code)
end program
