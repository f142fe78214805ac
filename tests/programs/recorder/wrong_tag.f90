! Built with -cpp and one of -DMPIF_H, -DUSE_MPI and -DUSE_MPI_F08.
program wrong_tag
#if defined(USE_MPI_F08)
  use mpi_f08
  implicit none
  type(MPI_Request) :: request
#elif defined(USE_MPI)
  use mpi
  implicit none
  integer :: request
#else
  implicit none
  include 'mpif.h'
  integer :: request
#endif
  integer :: rank, cell, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  cell = rank
  call MPI_Irecv(cell, 1, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, request, error)
  call MPI_Send(rank, 1, MPI_INTEGER, 1 - rank, 6, MPI_COMM_WORLD, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  if (rank == 0) then
    call MPI_Send(cell, 1, MPI_INTEGER, 1, 7, MPI_COMM_WORLD, error) ! the send
  else
    call MPI_Recv(cell, 1, MPI_INTEGER, 0, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! the receive
  end if
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
