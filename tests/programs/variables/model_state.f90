! The module of values.f90. It has a file of its own, so that the program's debug info has only its name.
module model_state
  implicit none
  type :: mesh
    integer :: nx = 64
    real(8), allocatable :: depth(:)
    character(len=8) :: kind = 'ocean'
  end type
  integer :: nstep = 0
  logical :: restarted = .false.
  real(8) :: cfl = 0.25d0
  complex :: wave = (1.5, -2.0)
  real, allocatable :: field(:, :), unallocated(:)
  character(len=:), allocatable :: title
  type(mesh) :: grid
end module
