/* Where x86-64 keeps the arguments of calls, and what else the eBPF programs need of a pt_regs. */
#pragma once

#include <asm/unistd_64.h>

#include "collector/bpf/kernel/legacy.h"
#include "collector/bpf/probe_records.h"

#define INSTRUCTION_POINTER(registers) ((registers)->rip)
#define STACK_POINTER(registers) ((registers)->rsp)

#define SYSCALL_NUMBER(registers) ((registers)->orig_rax)
#define NO_SYSCALL (~0UL) /* that number, in a fault or an interrupt */
#define SYSCALL_ARG1(registers) ((registers)->rdi)
#define SYSCALL_ARG2(registers) ((registers)->rsi)
#define SYSCALL_ARG3(registers) ((registers)->rdx)
#define SYSCALL_ARG4(registers) ((registers)->r10)
#define SYSCALL_ARG5(registers) ((registers)->r8)
#define SYSCALL_ARG6(registers) ((registers)->r9)

#define FUNCTION_ARG1(registers) ((registers)->rdi)
#define FUNCTION_ARG2(registers) ((registers)->rsi)
#define FUNCTION_ARG3(registers) ((registers)->rdx)
#define FUNCTION_RESULT(registers) ((registers)->rax)
#define RETURN_POPS_BYTES 8 /* how much higher the stack pointer is after a function's return */

#define TS_COMPAT 0x2

/* The 32-bit system calls have other numbers. */
static __always_inline bool in_compat_call(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    return BPF_CORE_READ(task, thread_info.status) & TS_COMPAT;
}

#ifdef LEGACY_KERNEL
#define USUAL_STACK_BYTES (16 << 10)

/* They are at the top of the task's kernel stack. calibrate() checks that. */
static __always_inline struct pt_regs *registers_of(struct task_struct *task)
{
    return (struct pt_regs *)(BPF_CORE_READ(task, stack) + USUAL_STACK_BYTES) - 1;
}
#else
static __always_inline struct pt_regs *registers_of(struct task_struct *task)
{
    return (struct pt_regs *)bpf_task_pt_regs(task);
}
#endif

/* In the order of their DWARF numbers, which is what an unwinder needs. */
static __always_inline void save_registers(__u64 saved[PROBE_REGISTERS], const struct pt_regs *r)
{
    const __u64 values[PROBE_REGISTERS] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                           r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                           r->r12, r->r13, r->r14, r->r15, r->rip};
    for (int i = 0; i < PROBE_REGISTERS; i++)
        saved[i] = values[i];
}

#define SYSCALL_PREFIX "__x64_sys_" /* of the kernel function behind each system call */
