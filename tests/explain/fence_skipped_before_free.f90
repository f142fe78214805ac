! Rank 1 has nothing to put in one step, and skips the closing fence. MPICH pairs its MPI_Win_free with a fence.
! ranks: 3
! verdict: stalled | deadlock
! cause: rma-sync
! culprits: 1
! says: rank 1 skipped MPI_Win_fence: it called MPI_Win_free after 39 fences, but ranks 0,2 have made 40
! never: early return
! needs: recorder
program fences
  use mpi
  implicit none
  integer :: rank, win, step, ierr, cell(1), one(1) = 1
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  call MPI_Win_create(cell, 4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierr)
  do step = 1, 20
    call MPI_Win_fence(0, win, ierr)
    if (rank == 1 .and. step == 5) cycle
    call MPI_Put(one, 1, MPI_INTEGER, mod(rank + 1, 3), 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win, ierr)
    call MPI_Win_fence(0, win, ierr) ! NAMED
  end do
  call MPI_Win_free(win, ierr)
  call MPI_Finalize(ierr)
end program
