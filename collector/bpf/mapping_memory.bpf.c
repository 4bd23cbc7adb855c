/* Reports the large anonymous mappings of every process, and whatever takes their place.
 *
 * System-call tracepoints would slow every call on the machine. This hooks the writes to a
 * process's tree of memory areas instead: a write that fills a hole is new memory, with its exact
 * bounds, whichever call made it. */
#include <asm/unistd_64.h>
#include <linux/mman.h>
#include <linux/sched.h>

#include "base/page.h"
#include "collector/bpf/kernel/areas.h"
#include "collector/bpf/kernel/output.h"

#define MAX_HOLDERS 65536
#define STACK_PRICE_NS 10000000ULL /* 100 stacks a second for each process, */
#define STACK_BURST 1024           /* after this many at once */

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_HOLDERS);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u32);
    __type(value, Holder);
} holders SEC(".maps");

typedef struct {
    __u64 begin;
    __u64 end;
} Range;

SEC("raw_tp")
int calibrate(void *context __attribute__((unused)))
{
    note_daemon_namespace();
    return 0;
}

__noinline int forget(__u32 pid, __u64 begin, __u64 end)
{
    Holder *holder = bpf_map_lookup_elem(&holders, &pid);
    if (!holder || (holder->forgotten_begin <= begin && end <= holder->forgotten_end))
        return 0;
    ChangeRecord record = {.generation = holder->generation, .begin = begin, .end = end};
    header_fill(&record.header, PROBE_FORGET, pid);
    holder->forgotten_begin = begin;
    holder->forgotten_end = end;
    if (!emit(&record, sizeof record))
        bpf_map_delete_elem(&holders, &pid);
    return 0;
}

static __always_inline void forget_process(__u32 pid)
{
    if (!bpf_map_lookup_elem(&holders, &pid))
        return;
    forget(pid, 0, ~0ULL);
    bpf_map_delete_elem(&holders, &pid);
}

static __always_inline bool keep(__u32 pid, const Allocation *allocation)
{
    __u64 now_ns = bpf_ktime_get_ns();
    Holder *holder = bpf_map_lookup_elem(&holders, &pid);
    if (!holder) {
        Holder first = {.generation = now_ns};
        bpf_map_update_elem(&holders, &pid, &first, BPF_NOEXIST);
        holder = bpf_map_lookup_elem(&holders, &pid);
    }
    if (!holder || !can_pay(&holder->paid_until_ns, now_ns, STACK_PRICE_NS, STACK_BURST))
        return false;
    KeepRecord *record = reserve_unless_crowded(sizeof *record);
    if (!record)
        return false;

    header_fill(&record->call.header, PROBE_KEEP, pid);
    record->call.allocation = *allocation;
    record->generation = holder->generation;
    save_stack(&record->call);
    save_credentials(&record->credentials);
    holder->forgotten_begin = holder->forgotten_end = 0;
    submit(record);
    return true;
}

/* Narrows a write to the hole that it fills, since it also covers the neighbours that it merges
 * with. Returns 1 for a hole, 0 for none, and -1 where the tree cannot be read. */
static __always_inline int narrow_to_hole(Range *range)
{
    TreeSlot slot = {0};
    if (!tree_find(&slot, range->begin))
        return -1;
    if (slot.entry) {
        if (slot.last >= range->end - 1)
            return 0;
        range->begin = slot.last + 1;
        if (!tree_find(&slot, range->begin))
            return -1;
    }
    if (slot.last < range->end - 1)
        range->end = slot.last + 1;
    return !slot.entry;
}

/* Like narrow_to_hole(), but some calls put new memory straight over old. */
static __always_inline int narrow_to_new_memory(Range *range, const struct pt_regs *call)
{
    if (call->orig_rax == __NR_shmat && call->rsi)
        return range->begin == (call->rsi & ~(BASE_PAGE_BYTES - 1));
    if (call->orig_rax != __NR_mmap || !(call->r10 & MAP_FIXED))
        return narrow_to_hole(range);
    Range fixed = {call->rdi, call->rdi + page_align(call->rsi)};
    if (fixed.begin < range->begin || range->end < fixed.end)
        return 0; /* a neighbour is being split off */
    if (!(call->r10 & MAP_HUGETLB))
        *range = fixed;
    return 1;
}

static __always_inline bool may_be_large(const struct pt_regs *call)
{
    if (call->orig_rax == __NR_mmap)
        return call->rsi >= REMEMBERED_MIN_BYTES && (call->r10 & MAP_ANONYMOUS) &&
               !(call->r10 & MAP_STACK);
    if (call->orig_rax == __NR_mremap)
        return call->rdx >= REMEMBERED_MIN_BYTES;
    return call->orig_rax == __NR_shmat;
}

static __always_inline bool describe(Allocation *made, const Range *range,
                                     const struct pt_regs *call, struct vm_area_struct *area)
{
    made->address = range->begin;
    if (call->orig_rax == __NR_mmap) {
        made->call = CALL_MMAP;
        made->protection = call->rdx;
        made->map_flags = call->r10;
    } else {
        made->protection = BPF_CORE_READ(area, vm_flags) & VM_PROTECTION;
        made->call = call->orig_rax == __NR_shmat ? CALL_SHMAT : CALL_MREMAP;
        made->map_flags = made->call == CALL_SHMAT ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    }
    if (made->call == CALL_MREMAP) {
        if (BPF_CORE_READ(area, vm_file))
            return false;
        if (range->end - range->begin < page_align(call->rdx))
            made->address = call->rdi; /* it grew in place */
        if (range->end - made->address != page_align(call->rdx))
            return false;
    }
    made->bytes = range->end - made->address;
    return made->bytes >= REMEMBERED_MIN_BYTES;
}

/* The mas_store functions trace before they change the tree, and their mas_wr helpers midway. */
static __always_inline bool is_before_the_write(const char *function)
{
    return (__u8)read_word(function + sizeof "mas") == 's';
}

SEC("tp_btf/ma_write")
int BPF_PROG(on_tree_write, const char *function, struct ma_state *write,
             unsigned long pivot __attribute__((unused)), void *area)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    if (BPF_CORE_READ(write, tree) != &mm->mm_mt)
        return 0;
    __u32 pid = current_pid();
    struct pt_regs *call = user_registers();
    bool wanted = area && may_be_large(call);
    if (!pid || (!wanted && !bpf_map_lookup_elem(&holders, &pid)))
        return 0;
    if (in_compat_call()) {
        forget_process(pid);
        return 0;
    }

    Range range = {write->index, write->last + 1};
    if (area) {
        int found = is_before_the_write(function) ? narrow_to_new_memory(&range, call) : 0;
        Allocation made = {0};
        if (found == 0 ||
            (found > 0 && wanted && describe(&made, &range, call, area) && keep(pid, &made)))
            return 0;
    }
    forget(pid, range.begin, range.end);
    return 0;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_process, struct task_struct *child, __u64 clone_flags)
{
    if (clone_flags & CLONE_THREAD)
        return 0;
    __u32 parent = current_pid();
    __u32 pid = task_pid(child);
    forget_process(pid);
    if (clone_flags & CLONE_VM) {
        if (!(clone_flags & CLONE_VFORK))
            forget_process(parent); /* the child's changes would go unseen */
        return 0;
    }
    Holder *holder = bpf_map_lookup_elem(&holders, &parent);
    if (!holder)
        return 0;
    Holder copy = {.generation = holder->generation};
    ChangeRecord record = {.generation = copy.generation, .parent_pid = parent};
    header_fill(&record.header, PROBE_INHERIT, pid);
    if (bpf_map_update_elem(&holders, &pid, &copy, BPF_ANY) == 0 && !emit(&record, sizeof record))
        bpf_map_delete_elem(&holders, &pid);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_process_exit, struct task_struct *task)
{
    if (is_last_thread(task))
        forget_process(current_pid());
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_process_exec)
{
    forget_process(current_pid());
    return 0;
}
