/* The two ways to be told of the calls in calls.h. The tracepoints work on every kernel and attach
 * at once, but every system call on the machine passes them. Hooks on the calls' own functions cost
 * other calls nothing, and take over during a recording where the kernel allows them. */
#pragma once

#include "collector/bpf/kernel/calls.h"

__u32 hooks_functions; /* the daemon sets it once all of those hooks are attached */

SEC("tp_btf/sys_enter")
int BPF_PROG(on_call, struct pt_regs *call, long number)
{
    if (is_followed_on_entry(number) && !hooks_functions)
        enter_call(call, number);
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(on_return, struct pt_regs *call, unsigned long result)
{
    __u64 number = SYSCALL_NUMBER(call);
    if (is_followed_to_return(number) && !hooks_functions)
        leave_call(call, number, result);
    return 0;
}

#define HOOK_ENTRY(name)                                      \
    SEC("fentry/" SYSCALL_PREFIX #name)                       \
    int BPF_PROG(function_enter_##name, struct pt_regs *call) \
    {                                                         \
        if (hooks_functions)                                  \
            enter_call(call, __NR_##name);                    \
        return 0;                                             \
    }

#define HOOK_RETURN(name)                                                           \
    SEC("fexit/" SYSCALL_PREFIX #name)                                              \
    int BPF_PROG(function_leave_##name, struct pt_regs *call, unsigned long result) \
    {                                                                               \
        if (hooks_functions)                                                        \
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
