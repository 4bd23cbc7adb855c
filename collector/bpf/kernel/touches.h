/* First touches and migrations. A fault is a first touch when it allocated the page that it mapped,
 * which rules out the NUMA balancer's faults, reads of the zero page, and pages shared already. */
#pragma once

#include <linux/bpf_perf_event.h>

#include "base/page.h"
#include "collector/bpf/kernel/hugetlb.h"
#include "collector/bpf/kernel/pinning_polls.h"
#include "collector/bpf/kernel/runs.h"
#include "collector/bpf/kernel/touch_stacks.h"

#define MAX_NODES_SHIFT 10

__s32 nodes_shift = -1; /* the node is that many top bits of a page's flags; -1 for unknown */

__u32 estimates_touches; /* set by the daemon while estimated_touches.h does the work */

/* BTF has no macros, but a zone list has room for every zone of 1 << NODES_SHIFT nodes. */
static __always_inline void note_nodes_shift(void)
{
    __u32 entries = bpf_core_type_size(struct zonelist) / bpf_core_type_size(struct zoneref) - 1;
    __u32 zones = bpf_core_enum_value(enum zone_type, __MAX_NR_ZONES);
    for (int shift = 0; shift <= MAX_NODES_SHIFT; shift++)
        if (zones << shift == entries)
            nodes_shift = shift;
}

static __always_inline __u16 node_of(__u64 page_flags)
{
    if (nodes_shift < 0)
        return PROBE_NODE_UNKNOWN;
    return page_flags >> (64 - MAX_NODES_SHIFT) >> (MAX_NODES_SHIFT - nodes_shift);
}

/* How many pages the NUMA balancer has moved in this thread's faults. */
static __always_inline __u64 balancer_migrations(void)
{
    struct task_struct *task = current_task();
    if (!bpf_core_field_exists(task->numa_pages_migrated))
        return 0;
    return KERNEL_FIELD(task->numa_pages_migrated);
}

SEC("tp_btf/mm_page_alloc")
int BPF_PROG(on_page_alloc, struct page *page, unsigned int order, unsigned int gfp_flags)
{
    if (estimates_touches || !page || !(gfp_flags & GFP_MOVABLE) || !watched_process(current_pid()))
        return 0;
    ThreadState *state = thread_state_create();
    if (!state)
        return 0;
    state->page = (__u64)page;
    state->page_order = order;
    if (IS_LEGACY_KERNEL)
        state->page_migrations = balancer_migrations();
    state->page_faults = KERNEL_FIELD(current_task()->min_flt);
    state->page_ip = KERNEL_FIELD(INSTRUCTION_POINTER(user_registers()));
    return 0;
}

/* write(2) to tmpfs allocates a page, and may then fault on its source buffer. */
static __always_inline bool page_is_mapped_at(Folio *folio, __u64 address)
{
    void *mapping = BPF_CORE_READ(folio, mapping);
    if ((__u64)mapping & MAPPING_ANON)
        return true;
    struct vm_area_struct *area = (void *)find_area(address);
    return BPF_CORE_READ(area, vm_file, f_mapping) == mapping;
}

/* Before Linux 5.14 the balancer moves a huge page without passing mm_migrate_pages. So the copy is
 * still the thread's newest page as the fault ends, and would pass for a first touch. */
static __always_inline bool report_unannounced_migration(__u32 pid)
{
    ThreadState *state = thread_state();
    if (!state || !state->page || state->page_migrations == balancer_migrations() ||
        state->page_faults + 1 != KERNEL_FIELD(current_task()->min_flt))
        return false;
    state->page = 0;
    RunRecord pages = {.state = 1ULL << (state->page_order & 15), .flags = RUN_BY_BALANCER};
    header_fill(&pages.header, PROBE_MIGRATIONS, pid);
    runs_add_migration(&pages);
    return true;
}

/* The anonymous or shared-memory page that the fault now ending allocated, or 0. */
static __always_inline __u64 claim_page(ThreadState *state, const RunRecord *touch, __u64 *order)
{
    if (!state || !state->page)
        return 0;
    void *page = (void *)state->page;
    state->page = 0;
    if (state->page_faults + 1 != KERNEL_FIELD(current_task()->min_flt) ||
        state->page_ip != touch->ip)
        return 0;
    if (!(read_word(page) >> bpf_core_enum_value(enum pageflags, PG_swapbacked) & 1))
        return 0;
    if ((touch->flags & RUN_IN_KERNEL) && !page_is_mapped_at(page, touch->address))
        return 0;
    *order = state->page_order;
    return (__u64)page;
}

static __always_inline bool uses_hugetlb(void)
{
    struct mm_struct *mm = KERNEL_FIELD(current_task()->mm);
    return bpf_core_field_exists(mm->hugetlb_usage) && KERNEL_FIELD(mm->hugetlb_usage.counter) > 0;
}

/* A thread may set a policy, touch an array and set another, all between two ticks of the timer. */
static __always_inline void poll_before_touch(ThreadState *state)
{
    if (pinning_polls && state)
        poll_thread_policy(state);
}

/* Returns the slot of the page's run. */
static __always_inline __u32 report_touch(WatchedProcess *process, ThreadState *state, __u32 pid,
                                          RunRecord *touch, __u64 page, __u64 order)
{
    if ((touch->flags & RUN_IN_KERNEL) && in_exec((void *)bpf_get_current_task()))
        touch->ip = 0; /* it lies in the old program */
    else
        touch->stack_top = read_caller(state, touch->epoch);
    header_fill(&touch->header, PROBE_TOUCHES, pid);
    touch->node =
        touch->flags & RUN_INTERLEAVED ? PROBE_NODE_UNKNOWN : node_of(read_word((void *)page));
    touch->page_shift = BASE_PAGE_SHIFT + (order & 31);
    touch->address &= ~0ULL << touch->page_shift;
    save_touch_stack(process, state, touch);
    return runs_add_touch(touch);
}

/* Runs on PERF_COUNT_SW_PAGE_FAULTS_MIN, which the kernel counts as a fault ends. */
SEC("perf_event")
int handle_minor_fault(struct bpf_perf_event_data *fault)
{
    __u32 pid = current_pid();
    WatchedProcess *process = watched_process(pid);
    if (!process || estimates_touches || (IS_LEGACY_KERNEL && report_unannounced_migration(pid)))
        return 0;
    ThreadState *state = thread_state();
    poll_before_touch(state);
    RunRecord touch = {
        .state = 1,
        .ip = KERNEL_FIELD(INSTRUCTION_POINTER(user_registers())),
        .address = fault->addr,
        .epoch = process->epoch,
        .flags = (__s64)INSTRUCTION_POINTER(&fault->regs) < 0 ? RUN_IN_KERNEL : 0,
    };
    __u64 order = 0;
    __u64 page = claim_page(state, &touch, &order);
    if (!page && uses_hugetlb()) {
        needs_exact_touches = 1;
        page = find_new_huge_page(find_area(touch.address), touch.address, &order);
    }
    if (page)
        report_touch(process, state, pid, &touch, page, order);
    return 0;
}

/* Linux 6.8 put one more count before the reason. */
static __always_inline __u32 migration_reason(const __u64 *arguments)
{
    __u64 reason = arguments[6];
    barrier_var(reason);
    if (bpf_core_field_exists(struct trace_event_raw_mm_migrate_pages, large_folio_split))
        reason = arguments[7];
    return reason;
}

SEC("tp_btf/mm_migrate_pages")
int on_migration(__u64 *arguments)
{
    ThreadState *state = thread_state();
    if (state)
        state->page = 0; /* it was a page to copy into */

    __u32 reason = migration_reason(arguments);
    bool by_balancer = reason == bpf_core_enum_value(enum migrate_reason, MR_NUMA_MISPLACED);
    __u32 pid = current_pid();
    __u32 owner = pid;
    if (reason == bpf_core_enum_value(enum migrate_reason, MR_SYSCALL)) {
        struct pt_regs *registers = user_registers();
        __u64 call = KERNEL_FIELD(SYSCALL_NUMBER(registers));
        if (call == __NR_move_pages || call == __NR_migrate_pages)
            owner = task_pid((void *)find_task(KERNEL_FIELD(SYSCALL_ARG1(registers))));
    } else if (!by_balancer &&
               reason != bpf_core_enum_value(enum migrate_reason, MR_MEMPOLICY_MBIND)) {
        return 0; /* compaction and the like move anyone's pages */
    }

    RunRecord pages = {
        .state = arguments[0] & RUN_PAGES,
        .flags = by_balancer ? RUN_BY_BALANCER : 0,
    };
    if (!pages.state || !watched_process(owner))
        return 0;
    header_fill(&pages.header, PROBE_MIGRATIONS, owner);
    if (owner != pid)
        pages.header.tid = owner;
    runs_add_migration(&pages);
    return 0;
}
