/* Saves the stack at some first touches, by which the client finds the user's line that called
 * library code such as std::vector's constructor. */
#pragma once

#include "collector/bpf/kernel/areas.h"
#include "collector/bpf/kernel/thread_state.h"

#define TOUCH_STACK_PRICE_NS 5000000ULL /* 200 stacks a second for each process, */
#define TOUCH_STACK_BURST 512           /* after this many at once */

static __always_inline Sweep *sweep_of(ThreadState *state, const RunRecord *touch)
{
    return &state->sweeps[(touch->ip ^ touch->ip >> 3) % THREAD_SWEEPS];
}

static __always_inline bool sweep_goes_on(const Sweep *sweep, const RunRecord *touch)
{
    __u64 bytes = 1ULL << (touch->page_shift & 63);
    return sweep->ip == touch->ip && sweep->epoch == touch->epoch &&
           (touch->address == sweep->address + bytes || touch->address == sweep->address - bytes);
}

/* Every program starts with dozens of these, as the loader relocates its libraries. */
static __always_inline bool is_copy_of_file(__u64 address)
{
    struct vm_area_struct *area = (void *)find_area(address);
    return BPF_CORE_READ(area, vm_file) &&
           !(BPF_CORE_READ(area, vm_flags) & (VM_SHARED | VM_HUGETLB));
}

static __always_inline void save_touch_stack(WatchedProcess *process, const RunRecord *touch)
{
    ThreadState *state = thread_state();
    /* A client of the first release needs a heap probe's stack to follow its mapping's directly. */
    if (!state || !touch->ip || state->heap_stack_pointer)
        return;
    Sweep *sweep = sweep_of(state, touch);
    if (!sweep_goes_on(sweep, touch) && !is_copy_of_file(touch->address)) {
        /* Without a stack the sweep is not noted, so its next page tries again. */
        if (ring_is_over(2) || !can_pay(&process->paid_until_ns, touch->header.time_ns,
                                        TOUCH_STACK_PRICE_NS, TOUCH_STACK_BURST))
            return;
        StackRecord *record = reserve(sizeof *record);
        if (!record)
            return;
        record->header = touch->header;
        record->header.kind = PROBE_STACK;
        record->allocation = (Allocation){.address = touch->address, .call = CALL_FAULT};
        save_stack(record);
        submit(record);
    }
    *sweep = (Sweep){touch->ip, touch->address, touch->epoch};
}
