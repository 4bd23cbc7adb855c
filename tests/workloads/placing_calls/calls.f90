include "numaprof.f90"

program calls
  use, intrinsic :: iso_c_binding
  use numaprof
  implicit none
  interface
    subroutine observe(address, bytes) bind(c)
      import :: c_intptr_t, c_size_t
      integer(c_intptr_t), value :: address
      integer(c_size_t), value :: bytes
    end subroutine
  end interface
  real(8), allocatable :: u(:, :)
  integer :: i

  allocate(u(786432, 6))
  u = 7
  call numaprof_place(loc(u(1, 1)), sizeof(u(:, 1)), [1, 0, 0, 1])
  call numaprof_interleave(loc(u(1, 2)), sizeof(u(:, 2)), [0, 1])
  call numaprof_place(loc(u(1, 3)), sizeof(u(:, 3)), [9])
  call numaprof_huge_pages(loc(u(1, 4)), sizeof(u(:, 4)))
  !$omp parallel do schedule(static)
  do i = 0, 1
    if (i == 1) call numaprof_place_here(loc(u(1, 5)), sizeof(u(:, 5)))
  end do
  call numaprof_partition(loc(u(1, 6)), sizeof(u(:, 6)))
  do i = 1, 6
    call observe(loc(u(1, i)), sizeof(u(:, i)))
  end do
  if (any(u < 7 .or. u > 7)) error stop
  deallocate(u)
end program
