/* Merges pages into runs on each CPU, so that a loop over an array costs few records. */
#pragma once

#include "collector/bpf/kernel/watched.h"

/* A run has one time, that of its first page, so this is how wrong a page's time can be. */
#define RUN_MAX_NS 2000000

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1); /* the loader makes it one for each CPU */
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, OpenRuns);
} open_runs SEC(".maps");

static __always_inline void run_send(RunRecord *run)
{
    if (ring_is_crowded())
        count_loss();
    else
        emit(run, sizeof *run);
}

#ifdef LEGACY_KERNEL

/* Sharing a run with the daemon takes compare-and-swap, which eBPF has from Linux 5.12. Without it
 * each page is a record. */
#define runs_add_touch(page) (run_send(page), 0)
#define runs_add_migration run_send
#define runs_extend(slot, page) false

#else

/* Sends off what the slot holds, unless the daemon has taken it, and puts `next` there. */
__noinline int run_replace(RunRecord *slot, const RunRecord *next)
{
    if (!slot || !next)
        return 0;
    RunRecord run = *slot;
    __u64 serial = (run.state & RUN_SERIAL) + RUN_SERIAL_UNIT;
    run.state = __sync_lock_test_and_set(&slot->state, serial);
    if (run.state & RUN_PAGES)
        run_send(&run);

    run = *next;
    run.state = serial;
    *slot = run;
    barrier();
    *(volatile __u64 *)&slot->state = serial | next->state;
    return 0;
}

static __always_inline bool run_is_like(const RunRecord *run, const RunRecord *next)
{
    return run->ip == next->ip && run->stack_top == next->stack_top &&
           run->header.tid == next->header.tid && run->header.pid == next->header.pid &&
           run->epoch == next->epoch && run->node == next->node &&
           run->page_shift == next->page_shift && run->flags == next->flags &&
           next->header.time_ns - run->header.time_ns < RUN_MAX_NS;
}

/* Returns 1 if the page was next in the run, upwards or downwards, and has been added. */
__noinline int run_extend(RunRecord *run, const RunRecord *page)
{
    if (!run || !page || !run_is_like(run, page))
        return 0;
    __u64 state = *(volatile __u64 *)&run->state;
    __u64 pages = state & RUN_PAGES;
    __u64 bytes = pages << (run->page_shift & 63);
    __u64 extended = state + 1;
    if (pages == 0)
        return 0;
    if (page->address == run->address - bytes && (pages == 1 || (state & RUN_DESCENDING)))
        extended |= RUN_DESCENDING;
    else if (page->address != run->address + bytes || (state & RUN_DESCENDING))
        return 0;
    return __sync_val_compare_and_swap(&run->state, state, extended) == state;
}

static __always_inline OpenRuns *runs_of(const RunRecord *page)
{
    __u32 cpu = page->header.cpu;
    return bpf_map_lookup_elem(&open_runs, &cpu);
}

static __always_inline bool runs_extend(__u32 slot, const RunRecord *page)
{
    OpenRuns *runs = runs_of(page);
    return runs && run_extend(&runs->slots[slot % RUN_TOUCH_SLOTS], page);
}

/* Returns the slot of the page's run. Newest first: with one array, the first try is right. */
__noinline __u32 runs_add_touch(const RunRecord *page)
{
    OpenRuns *runs = page ? runs_of(page) : NULL;
    if (!runs)
        return 0;
    for (__u64 age = 1; age <= RUN_TOUCH_SLOTS; age++) {
        __u64 slot = (runs->next_victim - age) % RUN_TOUCH_SLOTS;
        if (runs->slots[slot].ip == page->ip && run_extend(&runs->slots[slot], page))
            return slot;
    }
    __u64 slot = runs->next_victim++ % RUN_TOUCH_SLOTS;
    run_replace(&runs->slots[slot], page);
    return slot;
}

static __always_inline void runs_add_migration(const RunRecord *pages)
{
    OpenRuns *runs = runs_of(pages);
    if (!runs)
        return;
    RunRecord *run = &runs->slots[RUN_MIGRATION_SLOT];
    __u64 state = *(volatile __u64 *)&run->state;
    if (!(state & RUN_PAGES) || !run_is_like(run, pages) ||
        __sync_val_compare_and_swap(&run->state, state, state + pages->state) != state)
        run_replace(run, pages);
}

#endif
