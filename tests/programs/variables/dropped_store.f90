! Nothing reads the 2 in `phase` and `grid%level`, so optimized code leaves the 1 in their memory.
program dropped_store
    use mpi
    implicit none
    type mesh
        integer :: nx
        real(8) :: spacing(4)
        integer :: level
    end type
    type(mesh) :: grid
    integer :: phase, step, got, ierr

    call MPI_Init(ierr)
    grid%nx = 64
    do step = 1, 10 + command_argument_count()
        phase = 1
        grid%level = 1
        write (*, *) step, phase, grid%nx, grid%level
        if (step == 7) print '(a)', 'ready'
        flush (6)
        phase = 2
        grid%level = 2
        if (step == 7) call MPI_Recv(got, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
    end do
end program
