/* Which processes are being recorded. */
#pragma once

#include "collector/bpf/kernel/output.h"

#define MAX_WATCHED_PROCESSES 32768

const volatile __u32 cpu_count = 1;

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_WATCHED_PROCESSES);
#ifndef LEGACY_KERNEL /* there, a program on a perf event may use only preallocated maps */
    __uint(map_flags, BPF_F_NO_PREALLOC);
#endif
    __type(key, __u32);
    __type(value, WatchedProcess);
} watched SEC(".maps");

/* Set before a pid is added to the map, so that most other processes are spared the lookup. */
__u8 may_be_watched[4096];

static __always_inline __u8 *watch_hint(__u32 pid)
{
    return &may_be_watched[pid % sizeof may_be_watched];
}

static __always_inline WatchedProcess *watched_process(__u32 pid)
{
    return !*watch_hint(pid) ? NULL : bpf_map_lookup_elem(&watched, &pid);
}

__u32 needs_exact_touches; /* since a process uses hugetlb, whose pages no tracepoint sees */

__u64 epochs_begun; /* in all processes, for a check that needs no lookup */

static __always_inline void end_runs(WatchedProcess *process)
{
    __sync_fetch_and_add(&epochs_begun, 1);
    __sync_fetch_and_add(&process->epoch, 1);
}
