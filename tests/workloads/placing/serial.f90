! One thread fills an array, and all sum their own parts of it.
! It takes the number of rounds, as serial.c does.
program serial
  use iso_fortran_env, only: error_unit
  implicit none
  integer, parameter :: n = 2 * 1024 * 1024
  integer(8), allocatable :: values(:)
  integer(8) :: total, first_total
  integer :: i, round, rounds
  character(16) :: argument
  logical :: is_stopped

  call get_command_argument(1, argument)
  read (argument, *) rounds
  allocate(values(n)) ! @values
  do i = 1, n
    values(i) = i - 1
  end do
  first_total = 0
  do round = 1, huge(round) - 1
    total = 0
    !$omp parallel do schedule(static) reduction(+:total)
    do i = 1, n
      total = total + values(i)
    end do
    if (round == 1) first_total = total
    if (total /= first_total) error stop
    if (round == 1 .and. rounds == 0) write (error_unit, '("0x", z0)') loc(values)
    flush (error_unit)
    is_stopped = round == rounds
    if (rounds == 0) inquire (file="stop", exist=is_stopped)
    if (is_stopped) exit
  end do
  print '(i0)', total
end program
