! gfortran gives these calls of MPI_Barrier the line of something that encloses them. Each rank waits in
! another, and its number follows that call.
subroutine exchange(rank, comm, first)
    use mpi_f08
    implicit none
    integer :: rank, ierr, i
    type(MPI_Comm) :: comm, first
    call MPI_Barrier(first, ierr) ! 0
    if (rank == 1) then
        print *, 'one'
        call MPI_Barrier(comm, ierr) ! 1
    end if
    do i = 1, rank
        if (rank == 3) first = comm
        call MPI_Barrier(first, ierr) ! 3
        print *, i
        call MPI_Barrier(comm, ierr) ! 2
    end do
    print *, ierr
end subroutine

program calls_without_lines
    use mpi_f08
    implicit none
    integer :: rank, i
    type(MPI_Comm) :: comms(0:3), first
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    do i = 0, 3
        call MPI_Comm_dup(MPI_COMM_WORLD, comms(i))
    end do
    first = merge(comms(0), MPI_COMM_SELF, rank == 0)
    call exchange(rank, comms(rank), first)
end program
