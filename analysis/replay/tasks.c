/* The lives of processes and threads. */
#include "analysis/replay/frames.h"
#include "analysis/replay/state.h"

static Process *process_new(Analysis *analysis, uint32_t pid)
{
    Process *process = g_new0(Process, 1);
    process->pid = pid;
    process->threads = g_ptr_array_new();
    process->live_bytes = process->resident = table_make(sizeof(double), &analysis->usage);
    space_init(analysis, process);
    g_ptr_array_add(analysis->processes, process);
    *(Process **)table_get(&analysis->process_ids, (Key){pid}) = process;
    analysis->usage += sizeof *process;
    return process;
}

static Process *process_find(const Analysis *analysis, uint32_t pid)
{
    Process **known = table_find(&analysis->process_ids, (Key){pid});
    return known ? *known : NULL;
}

Process *process_get(Analysis *analysis, uint32_t pid)
{
    Process *process = process_find(analysis, pid);
    return process ? process : process_new(analysis, pid);
}

void process_free(void *data)
{
    Process *process = data;
    space_clear(process);
    table_clear(&process->live_bytes);
    table_clear(&process->resident);
    g_ptr_array_unref(process->threads);
    g_free(process);
}

static void forget_usage(Analysis *analysis, Process *process)
{
    for (size_t i = 0; i < process->resident.count; i++)
        analysis->resident_bytes[table_key(&process->resident, i)->a] -=
            *(double *)table_value(&process->resident, i);
    table_clear(&process->resident);
}

/* The address space stays for a while, since samples of the exit itself may follow. */
static void process_end(Analysis *analysis, Process *process)
{
    forget_usage(analysis, process);
    blocks_end_all(analysis, process);
    Process **slot = &analysis->lingering[analysis->ended_processes++ % LINGERING_PROCESSES];
    if (*slot && *slot != process && (*slot)->threads->len == 0)
        space_clear(*slot);
    *slot = process;
}

void thread_rename(Analysis *analysis, Thread *thread, const char *name)
{
    const AnalysisOptions *options = &analysis->options;
    const char *kept = catalog_intern(&analysis->catalog, name);
    if (kept)
        thread->name = kept;
    thread->is_selected = options->tid_count == 0 && !options->thread_name;
    for (size_t i = 0; i < options->tid_count; i++)
        thread->is_selected |= options->tids[i] == thread->tid;
    if (options->thread_name)
        thread->is_selected |= pattern_matches(options->thread_name, thread->name);
}

static Thread *thread_new(Analysis *analysis, Process *process, uint32_t tid, uint64_t time_ns)
{
    Thread *thread = g_new0(Thread, 1);
    thread->index = analysis->threads->len;
    thread->pid = process->pid;
    thread->tid = tid;
    thread->process = process;
    thread->begin_ns = time_ns;
    thread->home_cpu = CPU_UNKNOWN;
    thread->affinities = g_array_new(FALSE, FALSE, sizeof(AffinityChange));
    thread->policies = g_array_new(FALSE, FALSE, sizeof(PolicyChange));
    thread->stays = g_array_new(FALSE, FALSE, sizeof(NodeStay));
    thread->place_in_process = process->threads->len;
    thread_rename(analysis, thread, NULL);
    if (analysis->emulation) {
        thread->home_cpu = emulation_cpu(analysis->emulation, analysis->nodes, thread->pid, tid);
        thread->affinity.binding = BINDING_PINNED;
    }
    if (tid == process->pid)
        process->leader = thread;
    g_ptr_array_add(process->threads, thread);
    g_ptr_array_add(analysis->threads, thread);
    *(Thread **)table_get(&analysis->thread_ids, (Key){process->pid, tid}) = thread;
    analysis->thread_cache[tid % THREAD_CACHE_SLOTS] = thread;
    analysis->usage += 2 * sizeof *thread;
    return thread;
}

void thread_free(void *data)
{
    Thread *thread = data;
    g_array_unref(thread->affinities);
    g_array_unref(thread->policies);
    g_array_unref(thread->stays);
    g_clear_pointer(&thread->open_regions, g_array_unref);
    g_free(thread);
}

static Thread *thread_find(const Analysis *analysis, uint32_t pid, uint32_t tid)
{
    Thread **known = table_find(&analysis->thread_ids, (Key){pid, tid});
    return known ? *known : NULL;
}

Thread *thread_look_up(Analysis *analysis, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
    Thread *thread = thread_find(analysis, pid, tid);
    if (!thread)
        return thread_new(analysis, process_get(analysis, pid), tid, time_ns);
    return analysis->thread_cache[tid % THREAD_CACHE_SLOTS] = thread;
}

static void thread_end(Analysis *analysis, Thread *thread, uint64_t time_ns)
{
    if (thread->has_ended)
        return;
    thread->has_ended = true;
    thread->end_ns = MAX(time_ns, thread->begin_ns);
    regions_abandon(analysis, thread);
    GPtrArray *siblings = thread->process->threads;
    g_ptr_array_remove_index_fast(siblings, thread->place_in_process);
    if (thread->place_in_process < siblings->len)
        ((Thread *)siblings->pdata[thread->place_in_process])->place_in_process =
            thread->place_in_process;
}

static void end_other_threads(Analysis *analysis, Process *process, const Thread *survivor,
                              uint64_t time_ns)
{
    for (guint i = process->threads->len; i-- > 0;) {
        if (process->threads->pdata[i] != survivor)
            thread_end(analysis, process->threads->pdata[i], time_ns);
    }
}

static Process *start_process(Analysis *analysis, const Np__Event *event, uint64_t time_ns)
{
    Process *former = process_find(analysis, event->pid);
    Process *parent = process_find(analysis, event->task_start->parent_pid);
    if (former && former->threads->len > 0) {
        end_other_threads(analysis, former, NULL, time_ns);
        process_end(analysis, former);
    }
    Process *process = process_new(analysis, event->pid);
    if (parent && parent != former)
        space_inherit(process, parent);
    return process;
}

/* Two sources may announce one start, and a thread's first record may overtake its start. */
static bool is_same_start(const Thread *known, const Np__TaskStart *start, uint64_t time_ns)
{
    const uint64_t slack_ns = 100000000;
    return known && !known->has_ended &&
           (start->existed || time_ns - known->begin_ns < slack_ns || time_ns < known->begin_ns);
}

void tasks_start(Analysis *analysis, const Np__Event *event)
{
    const Np__TaskStart *start = event->task_start;
    uint64_t time_ns = analysis_time(analysis, event->time_ns);
    const Thread *creator =
        start->existed ? NULL : thread_find(analysis, start->parent_pid, start->parent_tid);
    Thread *thread = thread_find(analysis, event->pid, event->tid);
    if (!is_same_start(thread, start, time_ns)) {
        bool forks = event->tid == event->pid && !start->existed;
        Process *process =
            forks ? start_process(analysis, event, time_ns) : process_get(analysis, event->pid);
        if (thread)
            thread_end(analysis, thread, time_ns);
        thread = thread_new(analysis, process, event->tid, time_ns);
    }
    if (creator && creator != thread) {
        thread_rename(analysis, thread, thread->name ? NULL : creator->name);
        pinning_inherit(analysis, thread, creator);
    }
    thread_rename(analysis, thread, start->name);
    if (start->stack_pointer != 0 && event->tid != event->pid) {
        thread->stack_pointer = start->stack_pointer;
        g_ptr_array_add(analysis->unplaced_stacks, thread);
        analysis->usage += sizeof(Thread *);
    }
}

void tasks_exit(Analysis *analysis, const Np__Event *event)
{
    Thread *thread = thread_find(analysis, event->pid, event->tid);
    if (!thread || thread->has_ended)
        return;
    thread_end(analysis, thread, analysis_time(analysis, event->time_ns));
    if (thread->process->threads->len == 0)
        process_end(analysis, thread->process);
}

void tasks_exec(Analysis *analysis, const Np__Event *event)
{
    uint64_t time_ns = analysis_time(analysis, event->time_ns);
    Thread *thread = thread_get(analysis, event->pid, event->pid, time_ns);
    Process *process = thread->process;
    if (thread->has_ended) {
        /* Another thread made the call, and takes over the first one's id. */
        const Thread *caller = process->threads->len > 0 ? process->threads->pdata[0] : thread;
        thread = thread_new(analysis, process, event->pid, time_ns);
        pinning_inherit(analysis, thread, caller);
    }
    end_other_threads(analysis, process, thread, time_ns);
    regions_abandon(analysis, thread);
    blocks_end_all(analysis, process);
    forget_usage(analysis, process);
    space_clear(process);
    space_init(analysis, process);
    thread_rename(analysis, thread, event->exec->name);
}

void tasks_add_resident(Analysis *analysis, Process *process, uint16_t node, double bytes)
{
    if (analysis->emulation || node == NODE_UNKNOWN)
        return;
    double *own = table_get(&process->resident, (Key){node});
    bytes = MAX(bytes, -*own);
    *own += bytes;
    analysis->resident_bytes[node] += bytes;
    NodePages *pages = table_get(&analysis->node_pages, (Key){node});
    pages->last_bytes = analysis->resident_bytes[node];
    pages->peak_bytes = MAX(pages->peak_bytes, pages->last_bytes);
}

void tasks_note_usage(Analysis *analysis, const Np__Event *event)
{
    const Np__NodeUsage *usage = event->node_usage;
    Process *process = process_get(analysis, event->pid);
    if (analysis->emulation)
        return;
    forget_usage(analysis, process);
    for (size_t i = 0; i < MIN(usage->n_nodes, usage->n_bytes); i++) {
        uint32_t node = usage->nodes[i];
        if (node_map_checked(analysis->nodes, node) == NODE_UNKNOWN)
            continue;
        *(double *)table_get(&process->resident, (Key){node}) += (double)usage->bytes[i];
        analysis->resident_bytes[node] += (double)usage->bytes[i];
        table_get(&analysis->node_pages, (Key){node});
    }
    for (size_t i = 0; i < analysis->node_pages.count; i++) {
        NodePages *pages = table_value(&analysis->node_pages, i);
        pages->last_bytes = analysis->resident_bytes[table_key(&analysis->node_pages, i)->a];
        pages->peak_bytes = MAX(pages->peak_bytes, pages->last_bytes);
    }
}
