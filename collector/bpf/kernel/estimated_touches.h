/* First touches during a storm of page faults, when the perf event at the end of each fault would
 * cost too much. A page then counts as soon as it is allocated within a fault. Nothing checks that
 * the fault goes on to map it, so threads that race for a page each count. */
#pragma once

#include "collector/bpf/kernel/current_fault.h"
#include "collector/bpf/kernel/touches.h"

#define TMPFS_MAGIC 0x01021994
#define MOST_QUICK_TOUCHES 63

static __always_inline void note_fault(__u64 address, bool in_kernel)
{
    ThreadState *state = estimates_touches ? thread_state() : NULL;
    if (!state)
        return;
    state->fault_address = address;
    state->fault_serial = fault_serial();
    state->fault_ip = KERNEL_FIELD(INSTRUCTION_POINTER(user_registers()));
    state->fault_is_in_kernel = in_kernel;
}

SEC("tp_btf/page_fault_user")
int BPF_PROG(storm_on_user_fault, __u64 address)
{
    note_fault(address, false);
    return 0;
}

SEC("tp_btf/page_fault_kernel")
int BPF_PROG(storm_on_kernel_fault, __u64 address)
{
    note_fault(address, true);
    return 0;
}

/* What the NUMA balancer allocates in a fault is a page to copy into. */
SEC("tp_btf/mm_migrate_pages_start")
int BPF_PROG(storm_on_migration)
{
    ThreadState *state = thread_state();
    if (state && (state->fault_serial == fault_serial() ||
                  KERNEL_FIELD(SYSCALL_NUMBER(user_registers())) == NO_SYSCALL))
        state->claimed_serial = fault_serial();
    return 0;
}

static __always_inline bool interleaves(struct mempolicy *policy)
{
    return policy && BPF_CORE_READ(policy, mode) == MPOL_INTERLEAVE;
}

/* Searching the areas costs as much as all the rest, so each thread remembers its latest. */
static __always_inline void look_up_area(FaultArea *known, __u64 address, __u64 epoch)
{
    if (known_area_holds(&known->bounds, address, epoch))
        return;
    struct vm_area_struct *area = (void *)find_area(address);
    struct file *file = BPF_CORE_READ(area, vm_file);
    *known = (FaultArea){known_area_of(area, epoch)};
    known->is_memory =
        area && (!file || ((BPF_CORE_READ(area, vm_flags) & VM_SHARED) &&
                           BPF_CORE_READ(file, f_inode, i_sb, s_magic) == TMPFS_MAGIC));
    if (!file && bpf_core_field_exists(area->vm_policy)) {
        struct task_struct *task = (void *)bpf_get_current_task();
        struct mempolicy *policy = BPF_CORE_READ(area, vm_policy);
        known->is_interleaved = interleaves(policy ? policy : BPF_CORE_READ(task, mempolicy));
    }
}

/* Each call into the kernel costs as much as this whole program. So a page that follows its
 * instruction's latest one takes over its time, caller and process, and is only added to its run.
 */
static __always_inline bool add_quickly(ThreadState *state, LatestTouch *latest, struct page *page,
                                        const Fault *fault)
{
    RunRecord *touch = &latest->touch;
    if (latest->followers == 0 || latest->epochs_begun != epochs_begun || touch->ip != fault->ip ||
        fault->address - touch->address - BASE_PAGE_BYTES >= BASE_PAGE_BYTES ||
        fault->address >= latest->area_end || touch->header.cpu != bpf_get_smp_processor_id() ||
        !((touch->flags & RUN_INTERLEAVED) || touch->node == node_of(*(__u64 *)page)))
        return false;
    latest->followers--;
    touch->address += BASE_PAGE_BYTES;
    if (!runs_extend(latest->slot, touch))
        return false;
    Sweep *sweep = &state->sweeps[sweep_number(touch->ip)];
    if (sweep_goes_on(sweep, touch))
        sweep->address = touch->address;
    return true;
}

SEC("tp_btf/mm_page_alloc")
int BPF_PROG(storm_on_page_alloc, struct page *page, unsigned int order, unsigned int gfp_flags)
{
    if (!estimates_touches || !page || !(gfp_flags & GFP_MOVABLE))
        return 0;
    ThreadState *state = thread_state();
    if (!state) {
        if (watched_process(current_pid()))
            thread_state_create();
        return 0;
    }
    Fault fault = claim_fault(state);
    __u64 address = fault.address;
    LatestTouch *latest = &state->latest_touches[IS_LEGACY_KERNEL ? 0 : sweep_number(fault.ip)];
    if (!address || (order == 0 && add_quickly(state, latest, page, &fault)) ||
        (fault.area && !area_covers(fault.area, KERNEL_FIELD(current_task()->mm), address)))
        return 0;

    __u32 pid = current_pid();
    WatchedProcess *process = watched_process(pid);
    if (!process)
        return 0;
    if (uses_hugetlb())
        needs_exact_touches = 1;
    poll_before_touch(state);
    latest->epochs_begun = epochs_begun;
    latest->followers = 0;
    RunRecord touch = {
        .state = 1,
        .ip = fault.ip,
        .address = address,
        .epoch = process->epoch,
        .flags = RUN_ESTIMATED | (fault.is_in_kernel ? RUN_IN_KERNEL : 0),
    };
    look_up_area(&state->fault_area, address, touch.epoch);
    if (!state->fault_area.is_memory)
        return 0;
    /* Without their nodes, interleaved pages merge into runs like any others. */
    if (state->fault_area.is_interleaved && order == 0)
        touch.flags |= RUN_INTERLEAVED;
    latest->slot = report_touch(process, state, pid, &touch, (__u64)page, order);
    latest->touch = touch;
    latest->area_end = state->fault_area.bounds.end;
    latest->followers = order == 0 ? MOST_QUICK_TOUCHES : 0;
    return 0;
}
