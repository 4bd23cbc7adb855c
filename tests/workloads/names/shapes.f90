! The ways in which Fortran programs get their arrays, with marks as in shapes.c.
module meshes
  implicit none
  type :: mesh_type
    real(8), allocatable :: u(:), v(:, :)
  end type
  type :: field_type
    real(8), allocatable :: values(:)
  contains
    procedure :: init => init_field
  end type
  real(8), allocatable :: table(:)
  real(8), volatile :: sink
  interface obtain
    module procedure obtain_reals
  end interface
contains
  subroutine obtain_reals(array, n)
    real(8), allocatable, intent(inout) :: array(:)
    integer, intent(in) :: n
    allocate(array(n))
    call random_number(array)
  end subroutine

  subroutine enlarge(n, array)
    integer, intent(in) :: n
    real(8), allocatable, intent(inout) :: array(:)
    real(8), allocatable :: larger(:)
    allocate(larger(n))
    call random_number(larger)
    call move_alloc(larger, array)
  end subroutine

  function ramp(n) result(values)
    integer, intent(in) :: n
    real(8), pointer :: values(:)
    allocate(values(n))
    call random_number(values)
  end function

  subroutine init_field(self, n)
    class(field_type), intent(inout) :: self
    integer, intent(in) :: n
    allocate(self%values(n))
    call random_number(self%values)
  end subroutine

  subroutine init_mesh(mesh, n)
    type(mesh_type), intent(inout) :: mesh
    integer, intent(in) :: n
    integer :: status
    ALLOCATE(mesh%u(n), mesh%v(n, 2), STAT=status) ! @ mesh%u; mesh%v
    if (status /= 0) stop 1
    if (.not. allocated(table)) allocate(table(0:n)) ! @ table
    call random_number(mesh%u)
    call random_number(mesh%v)
  end subroutine

  subroutine smooth(n)
    integer, intent(in) :: n
    real(8) :: automatic(n) ! @ automatic
    real(8), allocatable :: work(:)
    allocate(work(n)) ! @ work
    call random_number(automatic)
    call random_number(work)
    sink = work(n) + automatic(n)
  end subroutine
end module

program shapes
  use meshes
  implicit none
  real(8), allocatable :: one(:), two(:), three(:), given(:), named(:), grown(:), total(:)
  real(8), pointer :: pointed(:)
  type(mesh_type) :: mesh
  type(field_type) :: rho, phi
  integer :: n
  n = 4096 * (command_argument_count() + 1)
  allocate(one(n), &  ! The sizes tell which is which.
           two(2 * n), &
           three(3 * n)) ! @ one; two; three
  call random_number(one) ! @ ?
  call random_number(two)
  call random_number(three)
  call obtain(given, n) ! @ given < obtain_reals
  call obtain(n=n, array=named) ! @ named < obtain_reals
  call enlarge(n, grown) ! @ grown < enlarge
  pointed => ramp(n) ! @ pointed < ramp
  total = one + given ! @ total
  call rho%init(n) ! @ rho < init_field
  call phi%init(n) ! @ phi < init_field
  call init_mesh(mesh, n)
  call smooth(n)
  call smooth(2 * n)
  sink = total(n) + named(n) + grown(n) + pointed(n) + rho%values(n) + phi%values(n)
end program
