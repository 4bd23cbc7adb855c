! One thread fills an array, and all sum their own parts of it.
program serial
  implicit none
  integer, parameter :: n = 2 * 1024 * 1024
  integer(8), allocatable :: values(:)
  integer(8) :: total
  integer :: i, round

  allocate(values(n)) ! @values
  values = 3
  total = 0
  do round = 1, 24
    !$omp parallel do schedule(static) reduction(+:total)
    do i = 1, n
      total = total + values(i)
    end do
  end do
  print *, total
end program
