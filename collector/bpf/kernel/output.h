/* The ring through which records leave the kernel, and the count of those that did not fit. */
#pragma once

#include "base/page.h"
#include "collector/bpf/kernel/tasks.h"

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, BASE_PAGE_BYTES); /* the loader sets the size */
} ring SEC(".maps");

__u64 lost_records;
__u32 reader_woken; /* the reader clears it */

static __always_inline void count_loss(void)
{
    __sync_fetch_and_add(&lost_records, 1);
}

static __always_inline bool ring_is_over(__u64 eighths)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) * 8 >
           bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) * eighths;
}

/* A flood of touches or stacks leaves room for starts, exits, execs and unmappings. */
static __always_inline bool ring_is_crowded(void)
{
    return ring_is_over(7);
}

/* A wake-up costs the target an interrupt, so there is one only when the ring is filling. */
static __always_inline __u64 wake_flags(void)
{
    if (reader_woken || !ring_is_over(1))
        return BPF_RB_NO_WAKEUP;
    reader_woken = 1;
    return BPF_RB_FORCE_WAKEUP;
}

static __always_inline bool emit(void *record, __u64 size)
{
    if (bpf_ringbuf_output(&ring, record, size, wake_flags()) == 0)
        return true;
    count_loss();
    return false;
}

static __always_inline void *reserve(__u64 size)
{
    void *record = bpf_ringbuf_reserve(&ring, size, 0);
    if (!record)
        count_loss();
    return record;
}

static __always_inline void *reserve_unless_crowded(__u64 size)
{
    if (!ring_is_crowded())
        return reserve(size);
    count_loss();
    return NULL;
}

static __always_inline void submit(void *record)
{
    bpf_ringbuf_submit(record, wake_flags());
}

/* Allows one record in each price_ns, after `burst` of them at once. */
static __always_inline bool can_pay(__u64 *paid_until_ns, __u64 now_ns, __u64 price_ns, __u64 burst)
{
    __u64 until_ns = *paid_until_ns > now_ns ? *paid_until_ns : now_ns;
    if (until_ns - now_ns >= burst * price_ns)
        return false;
    *paid_until_ns = until_ns + price_ns;
    return true;
}

TAKES_POINTERS int emit_stack(__u32 pid, const Allocation *allocation)
{
    if (!allocation)
        return 0;
    StackRecord *record = reserve_unless_crowded(sizeof *record);
    if (!record)
        return 0;
    header_fill(&record->header, PROBE_STACK, pid);
    record->allocation = *allocation;
    save_stack(record);
    submit(record);
    return 1;
}
