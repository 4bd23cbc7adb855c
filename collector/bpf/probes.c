#include "collector/bpf/probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/error.h"
#include "collector/bpf/call_hooks.h"
#include "collector/bpf/fault_hooks.h"
#include "collector/bpf/loader.h"
#include "collector/bpf/probe_records.h"
#include "collector/bpf/record_ring.h"

#include "collector/bpf/probes.skel.h"

#define ANY_PROCESS 0

struct Probes {
    ProbeLoads loads;
    bool whole_machine;
    RecordRing *ring;
    OpenRuns *open_runs;     /* one for each CPU, shared with the kernel */
    FaultEvents *faults;     /* NULL while the hooks are detached */
    FaultHooks *fault_hooks; /* these two are also NULL with the legacy build */
    CallHooks *call_hooks;
    ProbeShortcuts shortcuts;
    uint64_t drained_touches;
    bool may_be_idle;
    bool draining;
    uint64_t reported_losses;
    GAsyncQueue *heap_ends;
};

typedef struct {
    Probes *probes;
    RawRecordFn deliver;
    void *context;
} ProbesDrain;

static bool map_memory(Probes *probes, GError **error)
{
    probes->ring = record_ring_new(probes_fd(probes), PROBE_RING_BYTES, error);
    if (probes->ring)
        probes->open_runs = map_privately(bpf_map__fd(probes->loads.maps->maps.open_runs), 0,
                                          probes->loads.cpu_count * sizeof(OpenRuns),
                                          PROT_READ | PROT_WRITE, error);
    return probes->open_runs != NULL;
}

static int watched_fd(const Probes *probes)
{
    return bpf_map__fd(probes->loads.maps->maps.watched);
}

static void list_watched(void *probes, GArray *pids)
{
    pid_t pid;
    for (const pid_t *last = NULL; bpf_map_get_next_key(watched_fd(probes), last, &pid) == 0;
         last = &pid)
        g_array_append_val(pids, pid);
}

static uint64_t count_system_calls(const Probes *probes)
{
    uint64_t calls = 0;
    for (unsigned cpu = 0; cpu < probes->loads.cpu_count; cpu++)
        calls += __atomic_load_n(&probes->open_runs[cpu].system_calls, __ATOMIC_RELAXED);
    return calls;
}

static void detach(Probes *probes)
{
    g_clear_pointer(&probes->fault_hooks, fault_hooks_free);
    g_clear_pointer(&probes->call_hooks, call_hooks_free);
    g_clear_pointer(&probes->faults, fault_events_free);
    probes_bpf__detach(probes->loads.hooks);
}

static bool attach(Probes *probes, GError **error)
{
    if (probes->faults)
        return true;
    int result = probes_bpf__attach(probes->loads.hooks);
    if (result < 0) {
        detach(probes);
        return loader_fail(error, result, "attach the eBPF programs");
    }
    probes->faults =
        fault_events_new(bpf_program__fd(probes->loads.handlers->progs.handle_minor_fault),
                         probes->loads.cpu_count, list_watched, probes);
    if (!probes->loads.is_legacy) {
        probes->fault_hooks = fault_hooks_new(&probes->loads, probes->faults);
        probes->call_hooks = call_hooks_new(&probes->loads, count_system_calls(probes));
    }
    return true;
}

Probes *probes_open(bool whole_machine, GError **error)
{
    g_autoptr(Probes) probes = g_new0(Probes, 1);
    probes->whole_machine = whole_machine;
    probes->heap_ends = g_async_queue_new_full(g_free);
    if (!loader_prepare(error) || !probe_loads_open(&probes->loads, error) ||
        !map_memory(probes, error) || (!whole_machine && !attach(probes, error)))
        return NULL;
    return g_steal_pointer(&probes);
}

static void detach_if_idle(Probes *probes)
{
    if (!probes->whole_machine || !probes->may_be_idle || probes->draining)
        return;
    probes->may_be_idle = false;
    uint32_t first;
    if (bpf_map_get_next_key(watched_fd(probes), NULL, &first) != -ENOENT)
        return;
    detach(probes);
    memset(probes->loads.hooks->bss->may_be_watched, 0,
           sizeof probes->loads.hooks->bss->may_be_watched);
}

static bool add_watch(Probes *probes, pid_t pid, GError **error)
{
    WatchedProcess process = {0};
    struct probes_bpf__bss *shared = probes->loads.hooks->bss;
    shared->may_be_watched[(size_t)pid % sizeof shared->may_be_watched] = true;
    int result = bpf_map_update_elem(watched_fd(probes), &pid, &process, BPF_NOEXIST);
    if (result == -E2BIG)
        return error_set(error, ERROR_LIMIT,
                         "cannot watch process %d: %u processes are being recorded already.", pid,
                         bpf_map__max_entries(probes->loads.maps->maps.watched));
    return result == 0 || result == -EEXIST ||
           error_set_errno(error, -result, "cannot watch process %d", pid);
}

bool probes_watch(Probes *probes, pid_t pid, GError **error)
{
    if (pid <= 0) /* in the kernel, 0 stands for every process outside the daemon's namespace */
        return error_set(error, ERROR_NOT_FOUND, "cannot watch process %d: that is no pid.", pid);
    if (attach(probes, error) && fault_events_cover_process(probes->faults, pid, error) &&
        add_watch(probes, pid, error))
        return true;
    probes->may_be_idle = true;
    detach_if_idle(probes);
    return false;
}

void probes_unwatch(Probes *probes, pid_t pid)
{
    bpf_map_delete_elem(watched_fd(probes), &pid);
    probes->may_be_idle = true;
    detach_if_idle(probes);
    if (probes->faults)
        fault_events_release_process(probes->faults, pid);
}

void probes_allow(Probes *probes, ProbeShortcuts shortcuts)
{
    probes->shortcuts = shortcuts;
    if (probes->fault_hooks && !shortcuts.estimates_touches)
        fault_hooks_stop_estimating(probes->fault_hooks);
    if (probes->call_hooks && !shortcuts.polls_pinning)
        call_hooks_stop_polling(probes->call_hooks);
}

bool probes_poll_pinning(const Probes *probes)
{
    return probes->call_hooks && call_hooks_poll_pinning(probes->call_hooks);
}

int probes_fd(const Probes *probes)
{
    return bpf_map__fd(probes->loads.maps->maps.ring);
}

static RawKind routing_kind(ProbeKind kind)
{
    switch (kind) {
    case PROBE_TASK_START:
        return RAW_TASK_START;
    case PROBE_TASK_EXIT:
        return RAW_TASK_EXIT;
    case PROBE_EXEC:
        return RAW_EXEC;
    case PROBE_LOSS:
        return RAW_BROADCAST;
    default:
        return RAW_EVENT;
    }
}

static RawRecord describe(const void *bytes, size_t size)
{
    const ProbeHeader *header = bytes;
    return (RawRecord){
        .kind = routing_kind(header->kind),
        .pid = header->pid,
        .tid = header->tid,
        .parent_pid = header->kind == PROBE_TASK_START ? ((TaskRecord *)bytes)->parent_pid : 0,
        .time_ns = header->time_ns,
        .bytes = bytes,
        .size = size,
    };
}

/* The copy is good if the state is unchanged after it, as the kernel empties a slot
 * to refill it. */
static bool take_run(RunRecord *slot, uint32_t pid, uint64_t before_ns, RunRecord *run)
{
    for (;;) {
        __u64 state = __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE);
        if (!(state & RUN_PAGES))
            return false;
        *run = *slot;
        run->state = state;
        if (run->header.time_ns >= before_ns || (pid != ANY_PROCESS && run->header.pid != pid))
            return false;
        if (__sync_bool_compare_and_swap(&slot->state, state, state & RUN_SERIAL))
            return true;
    }
}

static void hand_on(const ProbesDrain *drain, const RawRecord *record)
{
    const RunRecord *run = record->bytes;
    if (run->header.kind == PROBE_TOUCHES)
        drain->probes->drained_touches += run->state & RUN_PAGES;
    drain->deliver(drain->context, record);
}

static void deliver_open_runs(const ProbesDrain *drain, uint32_t pid, uint64_t before_ns)
{
    for (unsigned cpu = 0; cpu < drain->probes->loads.cpu_count; cpu++) {
        for (unsigned slot = 0; slot < RUN_SLOTS; slot++) {
            RunRecord run;
            if (!take_run(&drain->probes->open_runs[cpu].slots[slot], pid, before_ns, &run))
                continue;
            RawRecord record = describe(&run, sizeof run);
            hand_on(drain, &record);
        }
    }
}

static void deliver_from_ring(void *context, const void *bytes, size_t size)
{
    const ProbesDrain *drain = context;
    RawRecord record = describe(bytes, size);
    if (record.kind == RAW_EXEC || probes_record_ends_process(&record)) {
        deliver_open_runs(drain, record.pid, record.time_ns);
        drain->probes->may_be_idle = true;
    }
    /* The kernel takes the perf events off a process that an exec has made undumpable. */
    const SavedCredentials *after_exec = probes_record_exec_credentials(&record);
    if (after_exec && !after_exec->dumpable && drain->probes->faults)
        fault_events_cover_process(drain->probes->faults, (pid_t)record.pid, NULL);
    hand_on(drain, &record);
}

static void deliver_losses(const ProbesDrain *drain, uint64_t now_ns)
{
    Probes *probes = drain->probes;
    uint64_t losses = __atomic_load_n(&probes->loads.hooks->bss->lost_records, __ATOMIC_RELAXED);
    if (losses == probes->reported_losses)
        return;
    CountRecord loss = {{.time_ns = now_ns, .kind = PROBE_LOSS}, losses - probes->reported_losses};
    probes->reported_losses = losses;
    RawRecord record = describe(&loss, sizeof loss);
    drain->deliver(drain->context, &record);
}

static void deliver_heap_ends(const ProbesDrain *drain, int count)
{
    for (int i = 0; i < count; i++) {
        g_autofree HeapEndRecord *end = g_async_queue_pop(drain->probes->heap_ends);
        RawRecord record = describe(end, sizeof *end);
        drain->deliver(drain->context, &record);
    }
}

void probes_drain(Probes *probes, RawRecordFn deliver, void *context)
{
    ProbesDrain drain = {probes, deliver, context};
    uint64_t now_ns = clock_now_ns();
    probes->draining = true;
    probes->drained_touches = 0;
    /* What is older than this drain cannot come before a record that is still in the ring. */
    int heap_ends = g_async_queue_length(probes->heap_ends);
    if (record_ring_drain(probes->ring, deliver_from_ring, &drain)) {
        deliver_open_runs(&drain, ANY_PROCESS, now_ns);
        deliver_heap_ends(&drain, heap_ends);
    }
    __atomic_store_n(&probes->loads.hooks->bss->reader_woken, 0, __ATOMIC_RELEASE);
    deliver_losses(&drain, now_ns);
    probes->draining = false;

    detach_if_idle(probes);
    if (probes->faults)
        fault_events_follow_hotplug(probes->faults, now_ns);
    if (probes->fault_hooks) {
        fault_hooks_update(probes->fault_hooks, probes->drained_touches,
                           probes->shortcuts.estimates_touches, now_ns);
        call_hooks_update(probes->call_hooks, count_system_calls(probes),
                          probes->shortcuts.polls_pinning, now_ns);
    }
}

bool probes_are_legacy(const Probes *probes)
{
    return probes->loads.is_legacy;
}

HeapPrograms probes_heap_programs(const Probes *probes)
{
    return (HeapPrograms){
        .on_call_fd = bpf_program__fd(probes->loads.handlers->progs.handle_heap_call),
        .on_return_fd = bpf_program__fd(probes->loads.handlers->progs.handle_heap_return),
        .watched_fd = watched_fd(probes),
        .ends = probes->heap_ends,
    };
}

bool probes_record_ends_process(const RawRecord *record)
{
    const TaskRecord *task = record->bytes;
    return task->header.kind == PROBE_TASK_EXIT && task->ends_process;
}

const SavedCredentials *probes_record_exec_credentials(const RawRecord *record)
{
    const CredentialsRecord *exec = record->bytes;
    return exec->header.kind == PROBE_EXEC_DONE ? &exec->credentials : NULL;
}

void probes_free(Probes *probes)
{
    if (!probes)
        return;
    fault_hooks_free(probes->fault_hooks);
    call_hooks_free(probes->call_hooks);
    fault_events_free(probes->faults);
    record_ring_free(probes->ring);
    if (probes->open_runs)
        munmap(probes->open_runs, probes->loads.cpu_count * sizeof(OpenRuns));
    probe_loads_clear(&probes->loads);
    g_async_queue_unref(probes->heap_ends);
    g_free(probes);
}
