/* Notices that the current thread's affinity or policy has changed, while no hook sees the calls
 * that change them. Each thread keeps a hash of what it last reported. */
#pragma once

#include "collector/bpf/kernel/pinning.h"
#include "collector/bpf/kernel/thread_state.h"

/* 0 unless the daemon wants polls. Each stretch of polling has a new number, with which the hashes
 * start, so that every thread begins it with a report. */
__u32 pinning_polls;

static __always_inline __u64 hash_word(__u64 hash, __u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

static __always_inline __u64 hash_words(__u64 hash, const void *words, __u32 count)
{
    for (__u64 i = 0; i < count; i++)
        hash = hash_word(hash, read_word(words + i * 8));
    return hash;
}

static __always_inline void poll_affinity(ThreadState *state)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    __u64 hash = hash_words(hash_word(0, pinning_polls), &task->cpus_mask, cpu_mask_words());
    if (hash != state->affinity_hash && emit_affinity((__u64)task, true))
        state->affinity_hash = hash;
}

static __always_inline void poll_thread_policy(ThreadState *state)
{
    struct task_struct *task = current_task();
    if (IS_LEGACY_KERNEL || !bpf_core_field_exists(task->mempolicy))
        return;
    struct mempolicy *policy = KERNEL_FIELD(task->mempolicy);
    __u64 hash = hash_word(0, pinning_polls);
    if (policy)
        hash = hash_words(hash_word(hash, BPF_CORE_READ(policy, mode)), &policy->nodes,
                          bpf_core_field_size(policy->nodes) / 8);
    if (hash == state->policy_hash)
        return;
    state->policy_hash = hash;
    state->fault_area.bounds.end = 0; /* it remembers whether the policy interleaves */
    emit_thread_policy(POLICY_IS_POLLED);
}
