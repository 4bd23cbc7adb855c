/* Saves the stack at some first touches, by which the client finds the user's line that called
 * library code such as std::vector's constructor. */
#pragma once

#include "collector/bpf/kernel/areas.h"
#include "collector/bpf/kernel/thread_state.h"

#define TOUCH_STACK_PRICE_NS 5000000ULL /* 200 stacks a second for each process, */
#define TOUCH_STACK_BURST 512           /* after this many at once */

#define LOWEST_CODE_ADDRESS 65536
#define HIGHEST_CODE_ADDRESS (1ULL << 47)

/* The word at the top of the stack, or 0 if that is no return address. Elsewhere than in memset and
 * its like it is some variable, whose changes would keep the pages from merging into runs. */
static __always_inline __u64 read_caller(ThreadState *state, __u64 epoch)
{
    __u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, (void *)KERNEL_FIELD(STACK_POINTER(user_registers())));
    if (!state || word == state->caller)
        return word;
    if (word < LOWEST_CODE_ADDRESS || word >= HIGHEST_CODE_ADDRESS ||
        known_area_holds(&state->data_area, word, epoch))
        return 0;
    struct vm_area_struct *area = (void *)find_area(word);
    if (BPF_CORE_READ(area, vm_flags) & VM_EXEC)
        return state->caller = word;
    state->data_area = known_area_of(area, epoch);
    return 0;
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

static __always_inline void save_touch_stack(WatchedProcess *process, ThreadState *state,
                                             const RunRecord *touch)
{
    /* A client of the first release needs a heap probe's stack to follow its mapping's directly. */
    if (!state || !touch->ip || state->heap_stack_pointer)
        return;
    Sweep *sweep = &state->sweeps[sweep_number(touch->ip)];
    bool goes_on = sweep_goes_on(sweep, touch);
    /* Without a stack the sweep is not noted, so a later page of it tries again. */
    __u64 paid_until_ns = process->paid_until_ns;
    if (!goes_on &&
        (!can_pay(&paid_until_ns, touch->header.time_ns, TOUCH_STACK_PRICE_NS, TOUCH_STACK_BURST) ||
         ring_is_over(2)))
        return;
    if (!goes_on && !is_copy_of_file(touch->address)) {
        process->paid_until_ns = paid_until_ns;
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
