! Jacobi sweeps with a halo exchange. In step 7 a division by zero makes the residual NaN, so the test never holds.
! ranks: 2
! verdict: running
! says: `resid` is NaN
! says: stayed in one loop
! says: step = 7
program heat
    use mpi
    implicit none
    integer :: rank, ierr, step, iter
    double precision :: resid, edge, ghost, total, density

    call mpi_init(ierr)
    call mpi_comm_rank(mpi_comm_world, rank, ierr)
    do step = 1, 20
        density = merge(0d0, 1d0, rank == 1 .and. step == 7)
        edge = density / density
        resid = 1
        iter = 0
        do while (.not. resid < 1d-2)
            call mpi_sendrecv(edge, 1, mpi_double_precision, 1 - rank, 0, ghost, 1, mpi_double_precision, 1 - rank, 0, &
                              mpi_comm_world, mpi_status_ignore, ierr)
            edge = (edge + ghost) / 8
            call mpi_allreduce(edge, resid, 1, mpi_double_precision, mpi_sum, mpi_comm_world, ierr) ! NAMED
            iter = iter + 1
        end do
        call mpi_reduce(edge, total, 1, mpi_double_precision, mpi_sum, 0, mpi_comm_world, ierr) ! NAMED
    end do
    call mpi_finalize(ierr)
end program
