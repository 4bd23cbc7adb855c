/* Two ways to be told of the calls in calls.h. The tracepoints work on every kernel and attach at
 * once, but every system call on the machine passes them. Hooks on the calls' own functions cost
 * other calls nothing, and take over when the machine makes many, where the kernel allows them. */
#pragma once

#include "collector/bpf/kernel/calls.h"
#include "collector/bpf/kernel/runs.h"

SEC("tp_btf/sys_enter")
int BPF_PROG(on_call, struct pt_regs *call, long number)
{
    __u32 cpu = bpf_get_smp_processor_id();
    OpenRuns *runs = bpf_map_lookup_elem(&open_runs, &cpu);
    if (runs)
        runs->system_calls++;
    if (is_followed_on_entry(number) && !has_left_tracepoints)
        enter_call(call, number);
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_return, struct pt_regs *call, unsigned long result)
{
    __u64 number = SYSCALL_NUMBER(call);
    if (is_followed_to_return(number) && !has_left_tracepoints)
        leave_call(call, number, result);
    return 0;
}

#define HOOK_ENTRY(name)                                      \
    SEC("fentry/" SYSCALL_PREFIX #name)                       \
    int BPF_PROG(function_enter_##name, struct pt_regs *call) \
    {                                                         \
        if (has_left_tracepoints)                             \
            enter_call(call, __NR_##name);                    \
        return 0;                                             \
    }

#define HOOK_RETURN(name)                                                           \
    SEC("fexit/" SYSCALL_PREFIX #name)                                              \
    int BPF_PROG(function_leave_##name, struct pt_regs *call, unsigned long result) \
    {                                                                               \
        if (has_left_tracepoints)                                                   \
            leave_call(call, __NR_##name, result);                                  \
        return 0;                                                                   \
    }

HOOK_ENTRY(mmap)
HOOK_ENTRY(munmap)
HOOK_ENTRY(brk)
HOOK_ENTRY(shmdt)
HOOK_RETURN(mmap)
HOOK_RETURN(mremap)
HOOK_RETURN(brk)
HOOK_RETURN(shmat)
HOOK_RETURN(mbind)
HOOK_RETURN(set_mempolicy)
HOOK_RETURN(sched_setaffinity)
