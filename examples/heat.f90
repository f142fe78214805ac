! Only rank 0 asks for the total, but a sum over all ranks needs a call from each of them.
! ranks: 4
module parallel
  use mpi_f08
  implicit none
  integer :: rank
contains
  subroutine start_parallel()
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  end subroutine

  real function global_sum(part)
    real, intent(in) :: part
    call MPI_Allreduce(part, global_sum, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)
  end function

  subroutine exchange_halo(u)
    real, intent(inout) :: u(:)
    integer :: ranks
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    if (rank > 0) call MPI_Recv(u(1), 1, MPI_REAL, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    if (rank < ranks - 1) call MPI_Send(u(size(u)), 1, MPI_REAL, rank + 1, 0, MPI_COMM_WORLD)
  end subroutine

  subroutine stop_parallel()
    call MPI_Finalize()
  end subroutine
end module

program heat
  use parallel
  implicit none
  real :: u(100) = 1, total
  integer :: step

  call start_parallel()
  do step = 1, 20
    call exchange_halo(u)
    if (rank == 0 .and. step == 10) then
      total = global_sum(sum(u))
      print *, 'total heat', total
    end if
  end do
  call stop_parallel()
end program
