! Two callers of one wrapper.
program call_paths
  use mpi
  integer :: error, step
  call MPI_Init(error)
  do step = 1, 20
    call total()
    call total()
  end do
  print '(a)', 'ready'
  flush(6)
  call sleep(600)
contains
  subroutine total()
    integer :: one, sum
    one = 1
    call MPI_Allreduce(one, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  end subroutine
end program
