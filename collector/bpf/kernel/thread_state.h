/* What the programs keep for each thread of a recorded process, from one hook to the next. */
#pragma once

#include "collector/bpf/kernel/watched.h"

/* Older kernels get fewer, since there the states of all threads are allocated at once. */
#define THREAD_SWEEPS (IS_LEGACY_KERNEL ? 8 : 32)

/* Adjacent pages that one instruction touches one after the other, and that need only one stack. */
typedef struct {
    __u64 ip;
    __u64 address; /* of the latest page */
    __u64 epoch;
} Sweep;

/* An instruction's latest estimated touch, which the next page can follow without a look. */
typedef struct {
    RunRecord touch;
    __u64 epochs_begun;
    __u64 area_end;
    __u32 slot;      /* of its run */
    __u32 followers; /* that may still do so */
} LatestTouch;

typedef struct {
    __u64 start;
    __u64 end;
    __u64 epoch;
} KnownArea;

/* The memory area of a thread's latest fault. */
typedef struct {
    KnownArea bounds;
    __u32 is_memory; /* anonymous or shared, and so no ordinary file */
    __u32 is_interleaved;
} FaultArea;

typedef struct {
    __u64 page; /* allocated, and not yet claimed by a fault */
    __u64 page_faults;
    __u64 page_ip;
    __u64 page_order;
    __u64 page_migrations;
    __u64 fault_address; /* of the fault under way, while first touches are estimated */
    __u64 fault_serial;
    __u64 fault_ip;
    __u64 fault_is_in_kernel;
    __u64 claimed_serial;
    FaultArea fault_area;
    __u64 caller;        /* the latest word at the top of the stack that pointed into code */
    KnownArea data_area; /* where the latest one that did not pointed */
    __u64 old_break;
    __u64 holds_lock; /* the mmap lock, in a call whose result is wanted */
    __u64 new_memory; /* the address of what that call has mapped, or 0 */
    __u64 affinity_hash;
    __u64 policy_hash;
    __u64 heap_bytes; /* asked of the allocator by the call that has this stack pointer */
    __u64 heap_stack_pointer;
    __u64 heap_result_address; /* of posix_memalign */
    Sweep sweeps[THREAD_SWEEPS];
    LatestTouch latest_touches[IS_LEGACY_KERNEL ? 1 : THREAD_SWEEPS];
} ThreadState;

static __always_inline KnownArea known_area_of(struct vm_area_struct *area, __u64 epoch)
{
    return (KnownArea){BPF_CORE_READ(area, vm_start), BPF_CORE_READ(area, vm_end), epoch};
}

static __always_inline bool known_area_holds(const KnownArea *area, __u64 address, __u64 epoch)
{
    return area->epoch == epoch && area->start <= address && address < area->end;
}

static __always_inline __u32 sweep_number(__u64 ip)
{
    return (ip ^ ip >> 5) % THREAD_SWEEPS;
}

#ifdef LEGACY_KERNEL

#define MAX_THREAD_STATES 16384

/* By the kernel's own thread id. Tracing programs have no storage in a task before Linux 5.13. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_THREAD_STATES);
    __type(key, __u32);
    __type(value, ThreadState);
} threads SEC(".maps");

/* A state of zeros to copy from, since the stack has no room for one. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, ThreadState);
} empty_state SEC(".maps");

static __always_inline ThreadState *thread_state(void)
{
    __u32 tid = bpf_get_current_pid_tgid();
    return bpf_map_lookup_elem(&threads, &tid);
}

static __always_inline ThreadState *thread_state_find_or_add(void)
{
    ThreadState *state = thread_state();
    if (state)
        return state;
    __u32 tid = bpf_get_current_pid_tgid(), first = 0;
    const ThreadState *empty = bpf_map_lookup_elem(&empty_state, &first);
    if (empty)
        bpf_map_update_elem(&threads, &tid, empty, BPF_NOEXIST);
    return thread_state();
}

static __always_inline void thread_state_end(void)
{
    __u32 tid = bpf_get_current_pid_tgid();
    bpf_map_delete_elem(&threads, &tid);
}

#else

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, ThreadState);
} threads SEC(".maps");

static __always_inline ThreadState *thread_state(void)
{
    return bpf_task_storage_get(&threads, current_task(), NULL, 0);
}

static __always_inline ThreadState *thread_state_find_or_add(void)
{
    return bpf_task_storage_get(&threads, current_task(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* The kernel frees the storage with its task. */
static __always_inline void thread_state_end(void)
{
}

#endif

static __always_inline ThreadState *thread_state_create(void)
{
    ThreadState *state = thread_state_find_or_add();
    if (!state)
        count_loss();
    return state;
}
