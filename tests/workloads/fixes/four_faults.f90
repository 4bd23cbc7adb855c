! See four_faults.c.
program four_faults
  ! @imports
  implicit none
  integer(8), allocatable :: grid(:), table(:)
  integer(8), allocatable, volatile :: scratch(:)
  integer(8) :: n, i, kept, total, seed, state, step
  character(20) :: argument

  call get_command_argument(1, argument)
  read (argument, *) n
  allocate(grid(n))
  allocate(table(0:n - 1))
  kept = 0
  total = 0
  do i = 1, n
    if (mod(i, 3_8) /= 0) kept = kept + 1
    grid(i) = kept
    table(i - 1) = kept
  end do
  do step = 1, 8
    allocate(scratch(n / 2))
    scratch(::512) = step
    total = total + scratch(1)
    deallocate(scratch)
  end do
  do step = 1, 24
    !$omp parallel do schedule(static) reduction(+ : total)
    do i = 1, n, 8
      total = total + grid(i)
    end do
  end do
  !$omp parallel do schedule(static) private(state) reduction(+ : total)
  do seed = 1, 2
    state = seed
    do i = 1, n
      state = iand(state * 1103515245 + 12345, 2147483647_8)
      total = total + table(iand(ishft(state, -6), n - 1))
    end do
  end do
  print *, kept, total
  deallocate(grid, table)
end program
