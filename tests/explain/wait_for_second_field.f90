! Rank 1 waits for a second message. gfortran gives calls like these the line of their subroutine.
! ranks: 2
! verdict: deadlock
! only: openmpi
! says: grid%nfields = 1 on rank 0, 2 on rank 1
! never: subroutine
module halo
  use mpi
  implicit none
  type grid_t
    integer :: me, nfields
  end type
contains
  subroutine finish(first, second)
    integer :: first, second, code
    call MPI_Wait(first, MPI_STATUS_IGNORE, code)
    ! Only ranks with two fields call MPI_Wait with a request here.
    call MPI_Wait(second, & ! NAMED
                  MPI_STATUS_IGNORE, code)
    call MPI_Wait(first, MPI_STATUS_IGNORE, code)
  end subroutine

  subroutine exchange(grid, done)
    class(grid_t) :: grid
    integer, intent(out) :: done
    integer :: requests(2), values(2), field, code
    requests = MPI_REQUEST_NULL
    do field = 1, grid%nfields
      call MPI_Irecv(values(field), 1, MPI_INTEGER, 1 - grid%me, field, MPI_COMM_WORLD, requests(field), code)
    end do
    call MPI_Send(field, 1, MPI_INTEGER, 1 - grid%me, 1, MPI_COMM_WORLD, code)
    call finish(requests(1), requests(2))
    done = 1
  end subroutine

  subroutine run(grid)
    type(grid_t) :: grid
    integer :: done, code
    call exchange(grid, done)
    call MPI_Finalize(code) ! NAMED
  end subroutine
end module

program wait_for_second_field
  use halo
  type(grid_t) :: grid
  integer :: code
  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, grid%me, code)
  grid%nfields = 1 + grid%me
  call run(grid)
end program
