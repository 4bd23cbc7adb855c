/* Starts, exits, execs and renames. These also keep the set of watched processes right. */
#pragma once

#include "collector/bpf/kernel/pinning.h"
#include "collector/bpf/kernel/thread_state.h"

#define ENDED_PROCESSES 1024

/* Threads that exit together may come here after the one that ended the process's watch. The
 * value is the process's signal_struct, which a reused pid does not share. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, ENDED_PROCESSES);
    __type(key, __u32);
    __type(value, __u64);
} ended SEC(".maps");

static __always_inline bool follow_child(__u32 pid, bool parent_is_watched)
{
    bpf_map_delete_elem(&ended, &pid);
    if (!parent_is_watched) {
        /* A watch set just as its process ended must not pass to the pid's next owner. */
        bpf_map_delete_elem(&watched, &pid);
        return false;
    }
    WatchedProcess process = {0};
    *watch_hint(pid) = true;
    if (bpf_map_update_elem(&watched, &pid, &process, BPF_ANY) == 0)
        return true;
    count_loss();
    return false;
}

SEC("tp_btf/task_newtask")
int BPF_PROG(on_task_start, struct task_struct *child)
{
    __u32 parent = current_pid();
    __u32 pid = task_pid(child);
    WatchedProcess *process = watched_process(parent);
    if ((pid != parent && !follow_child(pid, process != NULL)) || !process)
        return 0;
    end_runs(process);

    TaskRecord record = {.stack_pointer = KERNEL_FIELD(STACK_POINTER(registers_of(child)))};
    header_fill(&record.header, PROBE_TASK_START, pid);
    record.parent_pid = parent;
    record.parent_tid = record.header.tid;
    record.header.tid = task_tid(child);
    bpf_probe_read_kernel_str(record.name, sizeof record.name, child->comm);
    if (!emit(&record, sizeof record) && pid != parent)
        bpf_map_delete_elem(&watched, &pid); /* the daemon would never know to end the watch */
    return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_task_exit, struct task_struct *task)
{
    __u32 pid = current_pid();
    thread_state_end();
    __u64 identity = (__u64)BPF_CORE_READ(task, signal);
    if (!watched_process(pid)) {
        __u64 *ended_identity = bpf_map_lookup_elem(&ended, &pid);
        if (!ended_identity || *ended_identity != identity)
            return 0;
    }
    TaskRecord record = {.ends_process = is_last_thread(task)};
    header_fill(&record.header, PROBE_TASK_EXIT, pid);
    emit(&record, sizeof record);
    if (record.ends_process) {
        bpf_map_update_elem(&ended, &pid, &identity, BPF_ANY);
        bpf_map_delete_elem(&watched, &pid);
    }
    return 0;
}

/* An exec renames its task after the old memory is gone and before the new program is mapped,
 * which is the right time for it. sched_process_exec comes after the new mappings. */
SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
    __u32 pid = task_pid(task);
    WatchedProcess *process = watched_process(pid);
    if (!process)
        return 0;
    TaskRecord record = {0};
    header_fill(&record.header, PROBE_RENAME, pid);
    __u32 tid = task_tid(task);
    if (tid == record.header.tid && in_exec(task)) {
        record.header.kind = PROBE_EXEC;
        end_runs(process);
    }
    record.header.tid = tid;
    bpf_probe_read_kernel_str(record.name, sizeof record.name, name);
    emit(&record, sizeof record);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec_done, struct task_struct *task, int old_tid)
{
    __u32 pid = current_pid();
    if (!watched_process(pid))
        return 0;
    CredentialsRecord record = {0};
    header_fill(&record.header, PROBE_EXEC_DONE, pid);
    save_credentials(&record.credentials);
    if (!emit(&record, sizeof record)) {
        bpf_map_delete_elem(&watched, &pid); /* nobody could check the new program's rights */
        return 0;
    }
    if (old_tid != task->pid) { /* the thread took over the first one's tid, but not its pinning */
        emit_affinity(bpf_get_current_task(), false);
        emit_thread_policy(0);
    }
    return 0;
}
