/* Follows the calls in calls.h where the kernel allows no fentry program, without a hook that other
 * system calls pass. A call that maps, unmaps or binds memory holds its process's mmap lock for
 * writing, so taking and releasing that lock stand in for the call's entry and return. The calls
 * that pin a thread take no such lock, and their effect is polled. */
#pragma once

#include "collector/bpf/kernel/calls.h"
#include "collector/bpf/kernel/new_memory.h"
#include "collector/bpf/kernel/pinning_polls.h"

/* Before Linux 6.14, these tracepoints spell out the path of the process's cgroup each time. */
__u32 lock_tracepoints_are_cheap;

static __always_inline void note_lock_tracepoints(void)
{
    lock_tracepoints_are_cheap = bpf_core_field_exists(struct trace_event_raw_mmap_lock, memcg_id);
}

SEC("tp_btf/mmap_lock_acquire_returned")
int BPF_PROG(lock_on_acquire, struct mm_struct *mm, bool for_writing, bool succeeded)
{
    if (!for_writing || !succeeded || mm != KERNEL_FIELD(current_task()->mm))
        return 0;
    struct pt_regs *call = user_registers();
    __u64 number = SYSCALL_NUMBER(call);
    if (!(is_followed_on_entry(number) || is_followed_to_return(number)) ||
        !watched_process(current_pid()))
        return 0;
    ThreadState *state = thread_state_create();
    if (!state)
        return 0;
    state->holds_lock = is_followed_to_return(number);
    state->new_memory = 0;
    if (is_followed_on_entry(number) && has_left_tracepoints)
        enter_call(call, number);
    return 0;
}

SEC("tp_btf/ma_write")
int BPF_PROG(lock_on_tree_write, const char *function, struct ma_state *write,
             unsigned long pivot __attribute__((unused)), void *area)
{
    ThreadState *state = area ? thread_state() : NULL;
    if (!state || !state->holds_lock || state->new_memory ||
        write->tree != &current_task()->mm->mm_mt || !is_before_the_write(function))
        return 0;
    AreaRange range = {write->index, write->last + 1};
    struct pt_regs *call = user_registers();
    if (narrow_to_new_memory(&range, call) <= 0)
        return 0;
    bool grew_in_place = SYSCALL_NUMBER(call) == __NR_mremap &&
                         range.begin == SYSCALL_ARG1(call) + page_align(SYSCALL_ARG2(call)) &&
                         range.end == SYSCALL_ARG1(call) + page_align(SYSCALL_ARG3(call));
    state->new_memory = grew_in_place ? SYSCALL_ARG1(call) : range.begin;
    return 0;
}

/* Whether an mremap that made no new memory has cut the end off its mapping. */
static __always_inline bool has_shrunk(const struct pt_regs *call)
{
    __u64 end = SYSCALL_ARG1(call) + page_align(SYSCALL_ARG3(call));
    return SYSCALL_ARG3(call) < SYSCALL_ARG2(call) && find_area(end - 1) && !find_area(end);
}

/* Whether the range of an mbind now has the mode that was asked for. */
static __always_inline bool has_bound(const struct pt_regs *call)
{
    struct vm_area_struct *area = (void *)find_area(SYSCALL_ARG1(call));
    if (!area || !bpf_core_field_exists(area->vm_policy))
        return false;
    __u32 mode = BPF_CORE_READ(area, vm_policy, mode); /* the default policy is NULL, and reads 0 */
    __u32 wanted = SYSCALL_ARG3(call) & MPOL_MODE_MASK;
    return mode == wanted || (mode == MPOL_LOCAL && wanted == MPOL_PREFERRED);
}

/* What the call is about to return. */
static __always_inline __u64 coming_result(const ThreadState *state, const struct pt_regs *call)
{
    __u64 number = SYSCALL_NUMBER(call);
    if (number == __NR_brk)
        return current_task()->mm->brk;
    if (number == __NR_mbind)
        return has_bound(call) ? 0 : -1;
    if (state->new_memory)
        return number == __NR_mmap && (SYSCALL_ARG4(call) & MAP_FIXED) ? SYSCALL_ARG1(call)
                                                                       : state->new_memory;
    return number == __NR_mremap && has_shrunk(call) ? SYSCALL_ARG1(call) : -1;
}

/* A call may have turned its hold into one for reading by now. */
SEC("tp_btf/mmap_lock_released")
int BPF_PROG(lock_on_release)
{
    ThreadState *state = thread_state();
    if (!state || !state->holds_lock)
        return 0;
    state->holds_lock = false;
    struct pt_regs *call = user_registers();
    if (has_left_tracepoints)
        leave_call(call, SYSCALL_NUMBER(call), coming_result(state, call));
    return 0;
}

/* The sampler's timer and the scheduler's tick both come here, in the thread that they interrupt.
 */
SEC("tp_btf/hrtimer_expire_entry")
int BPF_PROG(lock_on_timer)
{
    if (!pinning_polls || (current_task()->flags & PF_EXITING) || !watched_process(current_pid()))
        return 0;
    ThreadState *state = thread_state_find_or_add();
    if (state) {
        poll_affinity(state);
        poll_thread_policy(state);
    }
    return 0;
}
