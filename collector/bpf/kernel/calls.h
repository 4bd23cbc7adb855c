/* The system calls that map, unmap and pin.
 *
 * An unmapping is reported as its call begins, since the address may have a new owner before the
 * call returns. So the refusals that can be foreseen are checked here. */
#pragma once

#include <linux/mman.h>

#include "base/page.h"
#include "collector/bpf/kernel/pinning.h"
#include "collector/bpf/kernel/thread_state.h"

#define USER_ADDRESS_LIMIT (1ULL << 56)
#define SHM_REMAP 040000
#define SYSV_NAME_PREFIX 0x56535953 /* "SYSV" */

__u32 has_left_tracepoints; /* the daemon sets it when other hooks are to report the calls */

__noinline int emit_unmapping(__u32 pid, __u64 address, __u64 length)
{
    if (address % BASE_PAGE_BYTES || length == 0 || address >= USER_ADDRESS_LIMIT ||
        length > USER_ADDRESS_LIMIT - address)
        return 0;
    RangeRecord record = {.address = address, .bytes = page_align(length)};
    header_fill(&record.header, PROBE_UNMAPPING, pid);
    emit(&record, sizeof record);
    return 0;
}

/* The size of the System V segment that starts at the address, or 0. */
__noinline __u64 segment_bytes(__u64 address)
{
    struct vm_area_struct *area = (void *)find_area(address);
    struct file *file = BPF_CORE_READ(area, vm_file);
    if (BPF_CORE_READ(area, vm_start) != address || BPF_CORE_READ(area, vm_pgoff) != 0 ||
        (__u32)read_word(BPF_CORE_READ(file, f_path.dentry, d_name.name)) != SYSV_NAME_PREFIX)
        return 0;
    __u64 mapped = BPF_CORE_READ(area, vm_end) - address;
    __u64 whole = page_align(BPF_CORE_READ(file, f_inode, i_size));
    return whole > mapped ? whole : mapped;
}

static __always_inline void enter_mmap(__u32 pid, const struct pt_regs *call)
{
    __u64 flags = SYSCALL_ARG4(call);
    bool has_source = (flags & MAP_ANONYMOUS) || (int)SYSCALL_ARG5(call) >= 0;
    if ((flags & MAP_FIXED) && !(flags & MAP_FIXED_NOREPLACE) && (flags & MAP_TYPE) && has_source &&
        SYSCALL_ARG6(call) % BASE_PAGE_BYTES == 0)
        emit_unmapping(pid, SYSCALL_ARG1(call), SYSCALL_ARG2(call));
}

static __always_inline void enter_brk(__u32 pid, __u64 wanted)
{
    struct mm_struct *mm = KERNEL_FIELD(current_task()->mm);
    __u64 old = KERNEL_FIELD(mm->brk);
    ThreadState *state = thread_state_create();
    if (state)
        state->old_break = old;
    if (wanted >= KERNEL_FIELD(mm->start_brk) && wanted < old)
        emit_unmapping(pid, page_align(wanted), page_align(old) - page_align(wanted));
}

static __always_inline bool is_followed_on_entry(__u64 number)
{
    return number == __NR_mmap || number == __NR_munmap || number == __NR_brk ||
           number == __NR_shmdt;
}

static __always_inline void enter_call(const struct pt_regs *call, __u64 number)
{
    __u32 pid = current_pid();
    WatchedProcess *process = watched_process(pid);
    if (!process || in_compat_call())
        return;
    end_runs(process);

    if (number == __NR_mmap)
        enter_mmap(pid, call);
    else if (number == __NR_munmap)
        emit_unmapping(pid, SYSCALL_ARG1(call), SYSCALL_ARG2(call));
    else if (number == __NR_brk)
        enter_brk(pid, SYSCALL_ARG1(call));
    else
        emit_unmapping(pid, SYSCALL_ARG1(call), segment_bytes(SYSCALL_ARG1(call)));
}

static __always_inline void describe_area(Allocation *allocation)
{
    struct vm_area_struct *area = (void *)find_area(allocation->address);
    if (!area)
        return;
    __u64 flags = BPF_CORE_READ(area, vm_flags);
    allocation->protection = flags & VM_PROTECTION;
    allocation->map_flags = (flags & VM_SHARED ? MAP_SHARED : MAP_PRIVATE) |
                            (BPF_CORE_READ(area, vm_file) ? 0 : MAP_ANONYMOUS);
}

static __always_inline void leave_mremap(__u32 pid, const struct pt_regs *call, Allocation *made)
{
    made->call = CALL_MREMAP;
    made->bytes = page_align(SYSCALL_ARG3(call));
    describe_area(made);
    if (SYSCALL_ARG4(call) & MREMAP_FIXED)
        emit_unmapping(pid, made->address, made->bytes);
    RangeRecord record = {
        .address = made->address,
        .bytes = made->bytes,
        .old_address = SYSCALL_ARG1(call),
        .old_bytes = page_align(SYSCALL_ARG2(call)),
    };
    header_fill(&record.header, PROBE_REMAPPING, pid);
    if (record.old_bytes)
        emit(&record, sizeof record);
}

static __always_inline void leave_brk(Allocation *made)
{
    ThreadState *state = thread_state();
    if (!state)
        return;
    __u64 old = state->old_break;
    state->old_break = 0;
    if (old && made->address > old)
        *made = (Allocation){old, made->address - old, CALL_BRK, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS};
}

static __always_inline void leave_shmat(__u32 pid, const struct pt_regs *call, Allocation *made)
{
    made->call = CALL_SHMAT;
    made->bytes = segment_bytes(made->address);
    describe_area(made);
    if (!made->bytes)
        count_loss();
    if (SYSCALL_ARG3(call) & SHM_REMAP)
        emit_unmapping(pid, made->address, made->bytes);
}

static __always_inline bool is_hugetlb(const Allocation *made)
{
    if (made->map_flags & MAP_ANONYMOUS)
        return made->map_flags & MAP_HUGETLB;
    struct vm_area_struct *area = (void *)find_area(made->address);
    return BPF_CORE_READ(area, vm_flags) & VM_HUGETLB;
}

static __always_inline bool is_followed_to_return(__u64 number)
{
    return number == __NR_mmap || number == __NR_mremap || number == __NR_brk ||
           number == __NR_shmat || number == __NR_mbind || number == __NR_set_mempolicy ||
           number == __NR_sched_setaffinity;
}

static __always_inline void leave_call(const struct pt_regs *call, __u64 number, __u64 result)
{
    if (result >= -(__u64)MAX_ERRNO || in_compat_call())
        return;
    if (number == __NR_sched_setaffinity) {
        emit_affinity(find_task(SYSCALL_ARG1(call)), false);
        return;
    }
    __u32 pid = current_pid();
    WatchedProcess *process = watched_process(pid);
    if (!process)
        return;

    Allocation made = {.address = result};
    if (number == __NR_mmap)
        made = (Allocation){result, page_align(SYSCALL_ARG2(call)), CALL_MMAP, SYSCALL_ARG3(call),
                            SYSCALL_ARG4(call)};
    else if (number == __NR_mremap)
        leave_mremap(pid, call, &made);
    else if (number == __NR_brk)
        leave_brk(&made);
    else if (number == __NR_shmat)
        leave_shmat(pid, call, &made);
    else if (number == __NR_mbind)
        emit_range_policy(SYSCALL_ARG1(call), SYSCALL_ARG2(call), SYSCALL_ARG6(call));
    else
        emit_thread_policy(0);
    if (made.bytes)
        emit_stack(pid, &made);
    if (made.bytes && is_hugetlb(&made))
        needs_exact_touches = 1;
    end_runs(process);
}
