/* Who a task is, in the daemon's pid namespace, and what it was doing in user space. */
#pragma once

#include "base/page.h"
#include "collector/bpf/kernel/types.h"
#include "collector/bpf/kernel/x86/registers.h"
#include "collector/bpf/probe_records.h"

#define XARRAY_MAX_DEPTH 4 /* six bits a level, and pids have 22 */

__u32 daemon_level;
__u64 daemon_namespace;

static __always_inline struct upid *upid_at(struct pid *pid, __u64 level)
{
    return (void *)pid + bpf_core_field_offset(pid->numbers) +
           level * bpf_core_type_size(struct upid);
}

static __always_inline void note_daemon_namespace(void)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    daemon_level = BPF_CORE_READ(pid, level);
    struct upid *upid = upid_at(pid, daemon_level);
    daemon_namespace = (__u64)BPF_CORE_READ(upid, ns);
}

/* 0 for a task that the daemon cannot see. */
__noinline __u32 visible_number(__u64 pid_address)
{
    struct pid *pid = (void *)pid_address;
    if (BPF_CORE_READ(pid, level) < daemon_level)
        return 0;
    struct upid *upid = upid_at(pid, daemon_level);
    return (__u64)BPF_CORE_READ(upid, ns) == daemon_namespace ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline __u32 task_pid(struct task_struct *task)
{
    return visible_number((__u64)BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]));
}

static __always_inline __u32 task_tid(struct task_struct *task)
{
    return visible_number((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 current_pid(void)
{
    return daemon_level ? task_pid((void *)bpf_get_current_task())
                        : bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u32 current_tid(void)
{
    return daemon_level ? task_tid((void *)bpf_get_current_task())
                        : (__u32)bpf_get_current_pid_tgid();
}

static __always_inline void header_fill(ProbeHeader *header, ProbeKind kind, __u32 pid)
{
    header->time_ns = bpf_ktime_get_ns();
    header->pid = pid;
    header->tid = current_tid();
    header->kind = kind;
    header->cpu = bpf_get_smp_processor_id();
}

/* The address of the task that the current one knows by that number, where 0 is itself. No helper
 * does this on older kernels, so it walks the namespace's table. */
__noinline __u64 find_task(__u32 number)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    if (number == 0)
        return (__u64)task;

    struct pid *own = BPF_CORE_READ(task, thread_pid);
    __u32 level = BPF_CORE_READ(own, level);
    struct upid *upid = upid_at(own, level);
    __u64 entry = (__u64)BPF_CORE_READ(upid, ns, idr.idr_rt.xa_head);
    for (int depth = 0; depth < XARRAY_MAX_DEPTH && (entry & 3) == 2; depth++) {
        struct xa_node *node = (void *)(entry - 2);
        __u64 index = (number >> (BPF_CORE_READ(node, shift) & 31)) & 63;
        entry = read_word((void *)node + bpf_core_field_offset(node->slots) + index * 8);
    }

    struct pid *pid = (void *)entry;
    upid = upid_at(pid, level);
    __u64 link = (__u64)BPF_CORE_READ(pid, tasks[0].first);
    if (!link || BPF_CORE_READ(upid, nr) != (int)number)
        return 0;
    return link - bpf_core_field_offset(task->pid_links);
}

static __always_inline struct pt_regs *user_registers(void)
{
    return registers_of(current_task());
}

static __always_inline bool in_exec(struct task_struct *task)
{
    return BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

static __always_inline bool is_last_thread(struct task_struct *task)
{
    return BPF_CORE_READ(task, signal, live.counter) == 0;
}

/* Memory that came from an exec in an outer user namespace counts as not dumpable. */
static __always_inline bool is_dumpable(struct task_struct *task, struct user_namespace *namespace)
{
    if (bpf_core_field_exists(task->exec_state)) {
        struct task_exec_state *state = BPF_CORE_READ(task, exec_state);
        return BPF_CORE_READ(state, dumpable) == TASK_DUMPABLE_OWNER &&
               BPF_CORE_READ(state, user_ns) == namespace;
    }
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    struct mm_struct___flag_bitmap *bitmap = (void *)mm;
    __u64 flags = bpf_core_field_exists(mm->flags) ? BPF_CORE_READ(mm, flags)
                                                   : BPF_CORE_READ(bitmap, flags.__mm_flags[0]);
    return (flags & MMF_DUMPABLE_MASK) == TASK_DUMPABLE_OWNER &&
           BPF_CORE_READ(mm, user_ns) == namespace;
}

static __always_inline void save_credentials(SavedCredentials *saved)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    const struct cred *cred = BPF_CORE_READ(task, real_cred);
    struct user_namespace *namespace = BPF_CORE_READ(cred, user_ns);
    saved->uid = BPF_CORE_READ(cred, uid.val);
    saved->euid = BPF_CORE_READ(cred, euid.val);
    saved->suid = BPF_CORE_READ(cred, suid.val);
    saved->gid = BPF_CORE_READ(cred, gid.val);
    saved->egid = BPF_CORE_READ(cred, egid.val);
    saved->sgid = BPF_CORE_READ(cred, sgid.val);
    saved->permitted = read_word(&cred->cap_permitted);
    saved->user_namespace = BPF_CORE_READ(namespace, ns.inum);
    saved->dumpable = is_dumpable(task, namespace);
}

/* One read past the top of a stack fails as a whole, so each page is read by itself. It is not
 * inlined because a chain of calls may use only 512 bytes of eBPF stack, and this takes a third. */
static __noinline void save_stack(StackRecord *record)
{
    struct pt_regs r = {0};
    bpf_probe_read_kernel(&r, sizeof r, user_registers());
    save_registers(record->registers, &r);

    record->stack_bytes = PROBE_STACK_BYTES;
    if (bpf_probe_read_user(record->stack, PROBE_STACK_BYTES, (void *)STACK_POINTER(&r)) == 0)
        return;
    __u64 to_page_end = (~STACK_POINTER(&r) & (BASE_PAGE_BYTES - 1)) + 1;
    record->stack_bytes =
        bpf_probe_read_user(record->stack, to_page_end, (void *)STACK_POINTER(&r)) == 0
            ? to_page_end
            : 0;
}
