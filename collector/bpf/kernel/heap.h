/* Uprobes on the allocator's functions, for exact blocks in a process that has no agent. */
#pragma once

#include <linux/mman.h>

#include "collector/bpf/kernel/thread_state.h"

#define HEAP_MIN_BYTES 4096

static __always_inline void emit_free(__u32 pid, __u64 address)
{
    RangeRecord record = {.address = address};
    if (!address)
        return;
    header_fill(&record.header, PROBE_HEAP_FREE, pid);
    emit(&record, sizeof record);
}

/* Where one of these functions calls another, the inner call is the one reported. */
SEC("uprobe")
int handle_heap_call(struct pt_regs *call)
{
    __u32 pid = current_pid();
    WatchedProcess *process = watched_process(pid);
    if (!process)
        return 0;
    __sync_fetch_and_add(&process->heap_calls, 1);

    struct pt_regs r = {0};
    bpf_probe_read_kernel(&r, sizeof r, call);
    __u64 function = bpf_get_attach_cookie(call);
    if (function == HEAP_FREE || function == HEAP_REALLOC)
        emit_free(pid, FUNCTION_ARG1(&r));
    ThreadState *state = function == HEAP_FREE ? NULL : thread_state_create();
    if (!state)
        return 0;
    state->heap_stack_pointer = STACK_POINTER(&r);
    state->heap_result_address = function == HEAP_POSIX_MEMALIGN ? FUNCTION_ARG1(&r) : 0;
    state->heap_bytes = function == HEAP_MALLOC           ? FUNCTION_ARG1(&r)
                        : function == HEAP_CALLOC         ? FUNCTION_ARG1(&r) * FUNCTION_ARG2(&r)
                        : function == HEAP_POSIX_MEMALIGN ? FUNCTION_ARG3(&r)
                                                          : FUNCTION_ARG2(&r);
    return 0;
}

SEC("uretprobe")
int handle_heap_return(struct pt_regs *call)
{
    ThreadState *state = thread_state();
    if (!state || state->heap_stack_pointer + RETURN_POPS_BYTES != STACK_POINTER(call))
        return 0;
    state->heap_stack_pointer = 0;

    __u32 pid = current_pid();
    WatchedProcess *process = watched_process(pid);
    Allocation made = {FUNCTION_RESULT(call), state->heap_bytes, CALL_MALLOC,
                       PROT_READ | PROT_WRITE};
    if (state->heap_result_address &&
        ((int)made.address != 0 || bpf_probe_read_user(&made.address, sizeof made.address,
                                                       (void *)state->heap_result_address)))
        return 0;
    if (process && made.address && made.bytes >= HEAP_MIN_BYTES) {
        emit_stack(pid, &made);
        end_runs(process);
    }
    return 0;
}
