module model
  use iso_c_binding
  implicit none
  integer, parameter :: count = 1024

  type point
    real(8) :: x, y
  end type

  type particle
    integer(8) :: id
    real(8), allocatable :: trace(:)
    type(point) :: position
    type(point) :: corners(2)
    real(8) :: mass
  end type

  type mesh
    type(point), allocatable :: nodes(:, :)
  end type

  type(point), target :: fixed(count) ! @ y

  interface
    subroutine hammer(first, second) bind(c)
      import :: c_double
      real(c_double) :: first, second
    end subroutine
  end interface
end module

program structs
  use model
  implicit none
  type(particle), allocatable :: particles(:)
  type(particle), pointer :: linked(:)
  class(point), allocatable :: any_points(:)
  real(8), allocatable :: numbers(:)
  type(mesh) :: grid

  allocate (particles(count)) ! @ position%y
  call hammer(particles(1)%position%y, particles(2)%position%y)
  allocate (linked(0:count)) ! @ corners(:)%x
  call hammer(linked(0)%corners(2)%x, linked(1)%corners(2)%x)
  allocate (grid%nodes(count, 2)) ! @ x
  call hammer(grid%nodes(1, 1)%x, grid%nodes(2, 1)%x)
  call hammer(fixed(1)%y, fixed(2)%y)

  allocate (any_points(count)) ! @ ?
  call hammer(any_points(1)%y, any_points(2)%y)
  allocate (numbers(count)) ! @ ?
  call hammer(numbers(1), numbers(2))
end program
