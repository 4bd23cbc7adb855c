/* Reports the large anonymous mappings of every process, and whatever takes their place.
 *
 * System-call tracepoints would slow every call on the machine. This hooks the writes to a
 * process's tree of memory areas instead: a write that fills a hole is new memory, with its exact
 * bounds, whichever call made it. */
#include <linux/mman.h>
#include <linux/sched.h>

#include "base/page.h"
#include "collector/bpf/kernel/new_memory.h"
#include "collector/bpf/kernel/output.h"

#define MAX_REMEMBERED_PROCESSES 65536
#define STACK_PRICE_NS 10000000ULL /* 100 stacks a second for each process, */
#define STACK_BURST 1024           /* after this many at once */

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_REMEMBERED_PROCESSES);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u32);
    __type(value, RememberedProcess);
} processes SEC(".maps");

SEC("raw_tp")
int calibrate(void *context __attribute__((unused)))
{
    note_daemon_namespace();
    return 0;
}

__noinline int forget(__u32 pid, __u64 begin, __u64 end)
{
    RememberedProcess *process = bpf_map_lookup_elem(&processes, &pid);
    if (!process || (process->forgotten_begin <= begin && end <= process->forgotten_end))
        return 0;
    ChangeRecord record = {.generation = process->generation, .begin = begin, .end = end};
    header_fill(&record.header, PROBE_FORGET, pid);
    process->forgotten_begin = begin;
    process->forgotten_end = end;
    if (!emit(&record, sizeof record))
        bpf_map_delete_elem(&processes, &pid);
    return 0;
}

static __always_inline void forget_process(__u32 pid)
{
    if (!bpf_map_lookup_elem(&processes, &pid))
        return;
    forget(pid, 0, ~0ULL);
    bpf_map_delete_elem(&processes, &pid);
}

static __always_inline bool keep(__u32 pid, const Allocation *allocation)
{
    __u64 now_ns = bpf_ktime_get_ns();
    RememberedProcess *process = bpf_map_lookup_elem(&processes, &pid);
    if (!process) {
        RememberedProcess first = {.generation = now_ns};
        bpf_map_update_elem(&processes, &pid, &first, BPF_NOEXIST);
        process = bpf_map_lookup_elem(&processes, &pid);
    }
    if (!process || !can_pay(&process->paid_until_ns, now_ns, STACK_PRICE_NS, STACK_BURST))
        return false;
    KeepRecord *record = reserve_unless_crowded(sizeof *record);
    if (!record)
        return false;

    header_fill(&record->call.header, PROBE_KEEP, pid);
    record->call.allocation = *allocation;
    record->generation = process->generation;
    save_stack(&record->call);
    save_credentials(&record->credentials);
    process->forgotten_begin = process->forgotten_end = 0;
    submit(record);
    return true;
}

static __always_inline bool may_be_large(const struct pt_regs *call)
{
    if (SYSCALL_NUMBER(call) == __NR_mmap)
        return SYSCALL_ARG2(call) >= REMEMBERED_MIN_BYTES && (SYSCALL_ARG4(call) & MAP_ANONYMOUS) &&
               !(SYSCALL_ARG4(call) & MAP_STACK);
    if (SYSCALL_NUMBER(call) == __NR_mremap)
        return SYSCALL_ARG3(call) >= REMEMBERED_MIN_BYTES;
    return SYSCALL_NUMBER(call) == __NR_shmat;
}

static __always_inline bool describe(Allocation *made, const AreaRange *range,
                                     const struct pt_regs *call, struct vm_area_struct *area)
{
    made->address = range->begin;
    if (SYSCALL_NUMBER(call) == __NR_mmap) {
        made->call = CALL_MMAP;
        made->protection = SYSCALL_ARG3(call);
        made->map_flags = SYSCALL_ARG4(call);
    } else {
        made->protection = BPF_CORE_READ(area, vm_flags) & VM_PROTECTION;
        made->call = SYSCALL_NUMBER(call) == __NR_shmat ? CALL_SHMAT : CALL_MREMAP;
        made->map_flags = made->call == CALL_SHMAT ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
    }
    if (made->call == CALL_MREMAP) {
        if (BPF_CORE_READ(area, vm_file))
            return false;
        if (range->end - range->begin < page_align(SYSCALL_ARG3(call)))
            made->address = SYSCALL_ARG1(call); /* it grew in place */
        if (range->end - made->address != page_align(SYSCALL_ARG3(call)))
            return false;
    }
    made->bytes = range->end - made->address;
    return made->bytes >= REMEMBERED_MIN_BYTES;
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
    if (!pid || (!wanted && !bpf_map_lookup_elem(&processes, &pid)))
        return 0;
    if (in_compat_call()) {
        forget_process(pid);
        return 0;
    }

    AreaRange range = {write->index, write->last + 1};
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
    RememberedProcess *process = bpf_map_lookup_elem(&processes, &parent);
    if (!process)
        return 0;
    RememberedProcess copy = {.generation = process->generation};
    ChangeRecord record = {.generation = copy.generation, .parent_pid = parent};
    header_fill(&record.header, PROBE_INHERIT, pid);
    if (bpf_map_update_elem(&processes, &pid, &copy, BPF_ANY) == 0 && !emit(&record, sizeof record))
        bpf_map_delete_elem(&processes, &pid);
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
