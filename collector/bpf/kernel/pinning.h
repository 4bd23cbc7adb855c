/* Affinity and memory policy, read from the kernel after the call: what took effect. */
#pragma once

#include <linux/mempolicy.h>

#include "collector/bpf/kernel/areas.h"
#include "collector/bpf/kernel/watched.h"

static __always_inline __u32 cpu_mask_words(void)
{
    __u32 words = (cpu_count + 63) / 64;
    return words < PROBE_CPU_WORDS ? words : PROBE_CPU_WORDS;
}

/* The caller may be any process on the machine. Returns 1 if it made a record. */
__noinline int emit_affinity(__u64 task_address, __u32 is_polled)
{
    struct task_struct *task = (void *)task_address;
    __u32 pid = task_pid(task);
    WatchedProcess *process = watched_process(pid);
    if (!process)
        return 0;
    end_runs(process);
    AffinityRecord *record = reserve(sizeof *record);
    if (!record)
        return 0;

    header_fill(&record->header, PROBE_AFFINITY, pid);
    record->from_outside = current_pid() != pid;
    record->caller_tid = record->from_outside || is_polled ? 0 : record->header.tid;
    record->header.tid = task_tid(task);
    record->is_polled = is_polled;
    record->cpu_count = cpu_count;
    /* A failed read zeroes what an earlier record left in the ring. */
    bpf_probe_read_kernel(record->cpus, sizeof record->cpus, NULL);
    bpf_probe_read_kernel(record->cpus, cpu_mask_words() * 8, &task->cpus_mask);
    submit(record);
    return 1;
}

/* Before Linux 5.14, a preferred node is a number, and "local" is a flag beside it. */
static __always_inline void read_old_policy(struct mempolicy *policy, PolicyRecord *record)
{
    struct mempolicy___before_one_mask *old = (void *)policy;
    record->mode = BPF_CORE_READ(policy, mode);
    if (record->mode != MPOL_PREFERRED) {
        __u32 size = bpf_core_field_size(old->v.nodes);
        bpf_probe_read_kernel(record->nodes,
                              size < sizeof record->nodes ? size : sizeof record->nodes,
                              &old->v.nodes);
    } else if (BPF_CORE_READ(old, flags) & MPOL_F_LOCAL_NODE) {
        record->mode = MPOL_LOCAL;
    } else {
        __u64 node = BPF_CORE_READ(old, v.preferred_node);
#pragma unroll
        for (__u64 word = 0; word < PROBE_NODE_WORDS; word++)
            record->nodes[word] = node / 64 == word ? 1ULL << node % 64 : 0;
    }
}

__noinline int emit_policy(__u64 policy_address, __u64 address, __u64 bytes, __u32 flags)
{
    struct mempolicy *policy = (void *)policy_address;
    PolicyRecord record = {.address = address, .bytes = bytes, .flags = flags};
    header_fill(&record.header, PROBE_POLICY, current_pid());
    if (policy && !bpf_core_field_exists(policy->nodes)) {
        read_old_policy(policy, &record);
    } else if (policy) {
        __u32 size = bpf_core_field_size(policy->nodes);
        record.mode = BPF_CORE_READ(policy, mode);
        if (record.mode != MPOL_LOCAL)
            bpf_probe_read_kernel(record.nodes,
                                  size < sizeof record.nodes ? size : sizeof record.nodes,
                                  &policy->nodes);
    }
    emit(&record, sizeof record);
    return 0;
}

static __always_inline void emit_thread_policy(__u32 flags)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    if (bpf_core_field_exists(task->mempolicy))
        emit_policy((__u64)BPF_CORE_READ(task, mempolicy), 0, 0, flags);
}

static __always_inline void emit_range_policy(__u64 address, __u64 length, __u32 flags)
{
    struct vm_area_struct *area = NULL;
    if (length == 0 || !bpf_core_field_exists(area->vm_policy))
        return;
    area = (void *)find_area(address);
    if (area)
        emit_policy((__u64)BPF_CORE_READ(area, vm_policy), address, page_align(length),
                    flags & (MPOL_MF_MOVE | MPOL_MF_MOVE_ALL) ? POLICY_MOVES_PAGES : 0);
    else
        count_loss();
}
