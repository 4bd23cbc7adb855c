/* Tells a program that runs inside a page fault which address has faulted.
 *
 * The tracepoint at the start of each fault gives it, but costs 6% of the fault. The kernel also
 * keeps the address in a struct vm_fault on its stack, which for a fault in user code is always at
 * the same depth. That depth is learnt while the tracepoint is on, and checked against it. The
 * daemon then takes the tracepoint off. Faults inside system calls keep their own tracepoint. */
#pragma once

#include "collector/bpf/kernel/areas.h"
#include "collector/bpf/kernel/thread_state.h"

#define DEEPEST_FAULT_WORDS 256

/* The first fields of a struct vm_fault. */
typedef struct {
    __u64 area;
    __u64 gfp_mask;
    __u64 page_offset;
    __u64 page_address;
    __u64 address;
} FaultHead;

__u32 fault_depth_words; /* below the user's registers; 0 until it is found */
__u32 fault_depth_agreed;
__u32 fault_depth_disagreed;
__u32 reads_faults_from_stack; /* set by the daemon */

/* The same for all that happens within one fault. */
static __always_inline __u64 fault_serial(void)
{
    struct task_struct *task = current_task();
    return KERNEL_FIELD(task->min_flt) + KERNEL_FIELD(task->maj_flt) + 1;
}

/* The address in the vm_fault at that depth, or 0 if what lies there is none. */
static __always_inline __u64 read_fault(const struct pt_regs *registers, __u64 depth_words,
                                        __u64 *area)
{
    FaultHead head;
    bpf_probe_read_kernel(&head, sizeof head,
                          (const void *)registers - depth_words % DEEPEST_FAULT_WORDS * 8);
    *area = head.area;
    return head.page_address == (head.address & ~(BASE_PAGE_BYTES - 1)) ? head.address : 0;
}

static long try_depth(__u32 depth_words, const __u64 *address)
{
    __u64 area;
    if (read_fault(user_registers(), depth_words, &area) != *address ||
        !area_covers(area, KERNEL_FIELD(current_task()->mm), *address))
        return 0;
    fault_depth_words = depth_words;
    return 1;
}

static __always_inline void learn_fault_depth(__u64 address)
{
    __u64 area;
    if (IS_LEGACY_KERNEL || fault_depth_disagreed)
        return;
    if (!fault_depth_words)
        bpf_loop(DEEPEST_FAULT_WORDS, try_depth, &address, 0);
    if (fault_depth_words && read_fault(user_registers(), fault_depth_words, &area) == address)
        fault_depth_agreed++;
    else
        fault_depth_disagreed++;
}

typedef struct {
    __u64 address; /* 0 outside a fault */
    __u64 ip;
    __u64 area; /* 0 where it is unknown; otherwise yet to be checked */
    bool is_in_kernel;
} Fault;

/* Gives each fault only once, since one may allocate a page and then make do with another. */
static __always_inline Fault claim_fault(ThreadState *state)
{
    struct pt_regs *registers = user_registers();
    Fault fault = {.ip = KERNEL_FIELD(INSTRUCTION_POINTER(registers))};
    __u64 serial = fault_serial();
    if (serial == state->claimed_serial)
        return fault;
    if (state->fault_serial == serial && state->fault_ip == fault.ip) {
        fault.address = state->fault_address;
        fault.is_in_kernel = state->fault_is_in_kernel;
        if (!fault.is_in_kernel && !reads_faults_from_stack)
            learn_fault_depth(fault.address);
    } else if (reads_faults_from_stack && KERNEL_FIELD(SYSCALL_NUMBER(registers)) == NO_SYSCALL) {
        fault.address = read_fault(registers, fault_depth_words, &fault.area);
    }
    if (fault.address)
        state->claimed_serial = serial;
    return fault;
}
