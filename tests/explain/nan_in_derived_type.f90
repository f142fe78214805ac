! The time step of ranks 1 and 2 becomes NaN, which ends their loop. It is kept in a derived type in a module.
! ranks: 3
! verdict: deadlock
! culprits: 1 2
! says: clock%dt = nan on ranks 1-2
! says: clock%step = 18
! says: only rank 0 makes
module state
  type clock_t
    integer :: step = 0
    real(8) :: t = 0, dt = 0.1d0
  end type
  type(clock_t) :: clock
end module

program nan_in_derived_type
  use mpi
  use state
  implicit none
  integer :: me, code
  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, code)
  do while (clock%t < 10)
    call MPI_Barrier(MPI_COMM_WORLD, code) ! NAMED
    clock%step = clock%step + 1
    if (me > 0 .and. clock%step == 18) clock%dt = sqrt(-clock%dt)
    clock%t = clock%t + clock%dt
  end do
  call MPI_Finalize(code)
end program
