! Each rank sends five messages to the next, and receives five.
program ring
  use mpi
  implicit none
  integer :: rank, ranks, tag, cell, error, status(MPI_STATUS_SIZE)

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  do tag = 0, 4
    call MPI_Send(rank, 1, MPI_INTEGER, mod(rank + 1, ranks), tag, MPI_COMM_WORLD, error)
    call MPI_Recv(cell, 1, MPI_INTEGER, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, status, error)
  end do
  call MPI_Finalize(error)
end program
