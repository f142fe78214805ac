! Rank 1 is one step behind, and waits in a receive while the others wait in a barrier.
module halo
  use mpi
  implicit none
contains
  subroutine exchange(rank, width, column, label, extra)
    integer, intent(in) :: rank, width
    real, intent(inout) :: column(:)
    character(len=*), intent(in) :: label
    integer, intent(in), optional :: extra
    integer, save :: calls = 0
    integer :: ierr, answer, nlevels, ranks
    common /sizes/ nlevels
    calls = calls + 1
    print *, 'ready'
    flush (6)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
    if (rank == 1 .or. ranks == 1) then
      call MPI_Recv(answer, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
    else
      call MPI_Barrier(MPI_COMM_WORLD, ierr)
    end if
    print *, width, column, label, calls, nlevels, present(extra)
  end subroutine
end module

program ocean
  use mpi
  use halo
  use model_state
  implicit none
  integer :: rank, ierr, i, j, nlevels
  integer, volatile :: width
  common /sizes/ nlevels
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  allocate (field(0:2, 4), grid%depth(20))
  field = reshape([((10.0*i + j, i=0, 2), j=1, 4)], [3, 4])
  grid%depth = [(100d0*i, i=1, 20)]
  title = 'gyre'
  nlevels = 30
  width = 2
  nstep = merge(170, 171, rank == 1)
  restarted = rank == 1
  call exchange(rank, width, field(1, :), 'salt')
  call MPI_Finalize(ierr)
end program
