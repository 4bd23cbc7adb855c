! Names objects, marks regions and places memory, from Fortran. Compile this file with the program
! and with its OpenMP flag. Nothing more needs linking, and any thread may make the calls.
!
! Names and regions do nothing unless the program runs under `numaprof record`. Names are copied
! without their trailing blanks, and cut at 255 bytes.
!
! The placing calls work with or without numaprof, and numaprof.h explains each. For an array u,
! pass loc(u) and sizeof(u). They never read or write it. Those that name nodes or threads do
! nothing where libnuma.so.1 is not installed.
module numaprof
  use, intrinsic :: iso_c_binding
  !$ use omp_lib, only: omp_get_thread_num, omp_get_num_threads
  implicit none
  private
  public :: numaprof_name_object, numaprof_forget_object
  public :: numaprof_region_begin, numaprof_region_end
  public :: numaprof_place_here, numaprof_partition, numaprof_place, numaprof_interleave
  public :: numaprof_huge_pages, numaprof_small_pages

  ! The same numbers as in numaprof.h.
  integer(c_int), parameter :: do_name = 1, do_forget = 2, do_begin = 3, do_end = 4

  ! The kernel's MPOL_ and MADV_ numbers.
  integer(c_int), parameter :: default_policy = 0, preferred = 1, interleaved = 3, move = 2
  integer(c_int), parameter :: hugepage = 14, nohugepage = 15, cold = 20, collapse = 25

  integer, parameter :: word_bits = bit_size(0_c_long), mask_words = 1024 / word_bits
  integer(c_long), parameter :: mask_bits = mask_words * word_bits + 1

  type :: page_range
    integer(c_intptr_t) :: start, bytes
  end type

  abstract interface
    subroutine agent_entry(what, address, bytes, text, length) bind(c)
      import :: c_int, c_ptr, c_size_t, c_char
      integer(c_int), value :: what
      type(c_ptr), value :: address
      integer(c_size_t), value :: bytes, length
      character(kind=c_char), intent(in) :: text(*)
    end subroutine

    integer(c_long) function mbind_call(start, bytes, mode, mask, bits, flags) bind(c)
      import :: c_intptr_t, c_int, c_long
      integer(c_intptr_t), value :: start, bytes
      integer(c_int), value :: mode, flags
      integer(c_long), intent(in) :: mask(*)
      integer(c_long), value :: bits
    end function

    integer(c_long) function set_policy_call(mode, mask, bits) bind(c)
      import :: c_int, c_long
      integer(c_int), value :: mode
      integer(c_long), intent(in) :: mask(*)
      integer(c_long), value :: bits
    end function

    integer(c_long) function get_policy_call(mode, mask, bits, address, flags) bind(c)
      import :: c_int, c_long, c_ptr
      integer(c_int), intent(out) :: mode
      integer(c_long), intent(out) :: mask(*)
      integer(c_long), value :: bits, flags
      type(c_ptr), value :: address
    end function

    integer(c_int) function node_of_cpu_call(cpu) bind(c)
      import :: c_int
      integer(c_int), value :: cpu
    end function
  end interface

  interface
    type(c_funptr) function dlsym(handle, symbol) bind(c, name="dlsym")
      import :: c_funptr, c_ptr, c_char
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: symbol(*)
    end function

    type(c_ptr) function dlopen(path, flags) bind(c, name="dlopen")
      import :: c_ptr, c_char, c_int
      character(kind=c_char), intent(in) :: path(*)
      integer(c_int), value :: flags
    end function

    integer(c_int) function madvise(start, bytes, advice) bind(c, name="madvise")
      import :: c_intptr_t, c_int
      integer(c_intptr_t), value :: start, bytes
      integer(c_int), value :: advice
    end function

    integer(c_int) function getpagesize() bind(c, name="getpagesize")
      import :: c_int
    end function

    integer(c_int) function sched_getcpu() bind(c, name="sched_getcpu")
      import :: c_int
    end function
  end interface

  ! Threads that race to look the agent up all store the same answer.
  type(c_funptr), volatile :: agent = c_null_funptr
  logical, volatile :: looked = .false.

contains

  subroutine numaprof_internal_call(what, address, bytes, name)
    integer(c_int), intent(in) :: what
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    character(*), intent(in) :: name
    procedure(agent_entry), pointer :: annotate
    integer :: length

    if (.not. looked) then
      call get_environment_variable("NUMAPROF_AGENT", length=length)
      if (length > 0) agent = dlsym(c_null_ptr, "numaprof_agent_annotate" // c_null_char)
      looked = .true.
    end if
    if (.not. c_associated(agent)) return
    call c_f_procpointer(agent, annotate)
    call annotate(what, address, bytes, name, len_trim(name, c_size_t))
  end subroutine

  ! Reports show these bytes under this name, until they are forgotten, named again or freed.
  subroutine numaprof_name_object(address, bytes, name)
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    character(*), intent(in) :: name
    call numaprof_internal_call(do_name, address, bytes, name)
  end subroutine

  ! Ends the name of the object that starts at this address.
  subroutine numaprof_forget_object(address)
    type(c_ptr), intent(in) :: address
    call numaprof_internal_call(do_forget, address, 0_c_size_t, "")
  end subroutine

  ! The calling thread enters and leaves a region. Regions may nest.
  subroutine numaprof_region_begin(name)
    character(*), intent(in) :: name
    call numaprof_internal_call(do_begin, c_null_ptr, 0_c_size_t, name)
  end subroutine

  subroutine numaprof_region_end(name)
    character(*), intent(in) :: name
    call numaprof_internal_call(do_end, c_null_ptr, 0_c_size_t, name)
  end subroutine

  ! Fortran cannot know the system calls' numbers, which differ by architecture; libnuma does.
  type(c_funptr) function from_libnuma(name)
    character(*), intent(in) :: name
    integer(c_int), parameter :: lazy = 1
    type(c_ptr) :: library

    from_libnuma = c_null_funptr
    library = dlopen("libnuma.so.1" // c_null_char, lazy)
    if (c_associated(library)) from_libnuma = dlsym(library, name // c_null_char)
  end function

  ! One of `count` equal pieces of the whole pages in a range, counted from 0.
  type(page_range) function piece_of(address, bytes, index, count)
    integer(c_intptr_t), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    integer, intent(in) :: index, count
    integer(c_intptr_t) :: page, first, pages

    page = getpagesize()
    first = (address + page - 1) / page
    pages = max((address + bytes) / page - first, 0_c_intptr_t)
    piece_of%start = (first + pages * index / count) * page
    piece_of%bytes = (first + pages * (index + 1) / count) * page - piece_of%start
  end function

  function mask_of(nodes) result(mask)
    integer, intent(in) :: nodes(:)
    integer(c_long) :: mask(mask_words)
    integer :: i, word

    mask = 0
    do i = 1, size(nodes)
      word = nodes(i) / word_bits + 1
      if (nodes(i) >= 0 .and. word <= mask_words) &
        mask(word) = ibset(mask(word), mod(nodes(i), word_bits))
    end do
  end function

  subroutine set_range_policy(range, mode, mask)
    type(page_range), intent(in) :: range
    integer(c_int), intent(in) :: mode
    integer(c_long), intent(in) :: mask(mask_words)
    procedure(mbind_call), pointer :: mbind

    if (mode /= default_policy .and. all(mask == 0)) return
    if (.not. c_associated(from_libnuma("mbind"))) return
    call c_f_procpointer(from_libnuma("mbind"), mbind)
    if (mbind(range%start, range%bytes, mode, mask, mask_bits, move) /= 0) return
  end subroutine

  ! A huge page moves as a whole. Calling one of its small pages cold makes the kernel split it.
  subroutine split_at(address)
    integer(c_intptr_t), intent(in) :: address
    integer(c_intptr_t) :: page

    page = getpagesize()
    if (mod(address, page * page / 8) /= 0) call advise(page_range(address, page), cold)
  end subroutine

  subroutine prefer(range, node)
    type(page_range), intent(in) :: range
    integer, intent(in) :: node
    call split_at(range%start)
    call split_at(range%start + range%bytes)
    call set_range_policy(range, preferred, mask_of([node]))
  end subroutine

  integer function own_node()
    procedure(node_of_cpu_call), pointer :: node_of_cpu

    own_node = -1
    if (.not. c_associated(from_libnuma("numa_node_of_cpu"))) return
    call c_f_procpointer(from_libnuma("numa_node_of_cpu"), node_of_cpu)
    ! libnuma fills a table on first use, without a lock.
    !$omp critical (numaprof_own_node)
    own_node = node_of_cpu(sched_getcpu())
    !$omp end critical (numaprof_own_node)
  end function

  subroutine advise(range, advice)
    type(page_range), intent(in) :: range
    integer(c_int), intent(in) :: advice
    if (madvise(range%start, range%bytes, advice) /= 0) return
  end subroutine

  subroutine numaprof_place_here(address, bytes)
    integer(c_intptr_t), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    call prefer(piece_of(address, bytes, 0, 1), own_node())
  end subroutine

  subroutine numaprof_partition(address, bytes)
    integer(c_intptr_t), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    integer :: index, count

    !$omp parallel private(index, count)
    index = 0
    count = 0
    !$ index = omp_get_thread_num()
    !$ count = omp_get_num_threads()
    if (count > 0) call prefer(piece_of(address, bytes, index, count), own_node())
    !$omp end parallel
  end subroutine

  subroutine numaprof_place(address, bytes, nodes)
    integer(c_intptr_t), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    integer, intent(in) :: nodes(:)
    integer :: i

    do i = 1, size(nodes)
      call prefer(piece_of(address, bytes, i - 1, size(nodes)), nodes(i))
    end do
  end subroutine

  ! Only the default policy moves every page, to where the thread's policy wants it.
  subroutine numaprof_interleave(address, bytes, nodes)
    integer(c_intptr_t), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    integer, intent(in) :: nodes(:)
    procedure(get_policy_call), pointer :: get_policy
    procedure(set_policy_call), pointer :: set_policy
    integer(c_long) :: before(mask_words)
    integer(c_int) :: mode

    if (.not. c_associated(from_libnuma("get_mempolicy"))) return
    call c_f_procpointer(from_libnuma("get_mempolicy"), get_policy)
    call c_f_procpointer(from_libnuma("set_mempolicy"), set_policy)
    if (get_policy(mode, before, mask_bits, c_null_ptr, 0_c_long) /= 0) return
    if (set_policy(interleaved, mask_of(nodes), mask_bits) /= 0) return
    call set_range_policy(piece_of(address, bytes, 0, 1), default_policy, mask_of([integer ::]))
    if (set_policy(mode, before, mask_bits) /= 0) return
    call set_range_policy(piece_of(address, bytes, 0, 1), interleaved, mask_of(nodes))
  end subroutine

  subroutine numaprof_huge_pages(address, bytes)
    integer(c_intptr_t), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    call advise(piece_of(address, bytes, 0, 1), hugepage)
    call advise(piece_of(address, bytes, 0, 1), collapse)
  end subroutine

  subroutine numaprof_small_pages(address, bytes)
    integer(c_intptr_t), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    call advise(piece_of(address, bytes, 0, 1), nohugepage)
  end subroutine

end module
