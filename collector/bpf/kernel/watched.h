/* Which processes are being recorded, and what is kept for each of their threads. */
#pragma once

#include "collector/bpf/kernel/output.h"

#define MAX_WATCHED_PROCESSES 32768

const volatile __u32 cpu_count = 1;

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_WATCHED_PROCESSES);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u32);
    __type(value, WatchedProcess);
} watched SEC(".maps");

#define THREAD_SWEEPS 8

/* Adjacent pages that one instruction touches one after the other, and that need only one stack. */
typedef struct {
    __u64 ip;
    __u64 address; /* of the latest page */
    __u64 epoch;
} Sweep;

typedef struct {
    __u64 page; /* allocated, and not yet claimed by a fault */
    __u64 page_faults;
    __u64 page_ip;
    __u64 page_order;
    __u64 old_break;
    __u64 heap_bytes; /* asked of the allocator by the call that has this stack pointer */
    __u64 heap_stack_pointer;
    __u64 heap_result_address; /* of posix_memalign */
    Sweep sweeps[THREAD_SWEEPS];
} ThreadState;

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, ThreadState);
} threads SEC(".maps");

static __always_inline WatchedProcess *watched_process(__u32 pid)
{
    return bpf_map_lookup_elem(&watched, &pid);
}

static __always_inline void end_runs(WatchedProcess *process)
{
    __sync_fetch_and_add(&process->epoch, 1);
}

static __always_inline ThreadState *thread_state(void)
{
    return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
}

static __always_inline ThreadState *thread_state_create(void)
{
    ThreadState *state = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL,
                                              BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!state)
        count_loss();
    return state;
}
