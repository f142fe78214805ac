! A call fails on rank 1, which then gives up. Rank 0 waits for it.
program failed_call
  use mpi
  implicit none
  integer :: rank, error, number
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, error)
  number = 0
  call MPI_Bcast(number, 1, MPI_INTEGER, 1 + 8 * rank, MPI_COMM_WORLD, error) ! the broadcast
  call MPI_Finalize(error)
end program
