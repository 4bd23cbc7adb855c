! Arrays of 8 MiB whose pages are first touched by array assignments and by the runtime library.
program touches
    implicit none
    real(8), allocatable :: zeros(:), copy(:), random(:), shifted(:)
    integer :: n
    n = 2**20 + command_argument_count()
    allocate(zeros(n), copy(n), random(n), shifted(n))
    zeros = 0 ! @zeros
    call random_number(random) ! @random
    copy = random ! @copy
    shifted = eoshift(random, 1) ! @shift
    print *, sum(zeros * random + copy * shifted) > 0
end program
