#include "analysis/replay/tasks.h"

#include "analysis/replay/blocks.h"
#include "analysis/replay/frames.h"
#include "analysis/replay/owners.h"
#include "analysis/replay/pinning.h"
#include "analysis/replay/regions.h"
#include "analysis/replay/space.h"

enum {
    SHORT_THREAD_SAMPLES = 30,
    SHORT_THREAD_BYTES = 1 << 20,
    LEAST_SHORT_THREADS = 1024, /* the newest are kept, since their last records may be late */
};

static Process *process_new(Replay *replay, uint32_t pid)
{
    Process *process = g_new0(Process, 1);
    process->pid = pid;
    process->threads = g_ptr_array_new();
    process->live_bytes = process->resident = table_make(sizeof(double), &replay->usage);
    space_init(replay, process);
    g_hash_table_add(replay->tasks.processes, process);
    *(Process **)table_get(&replay->tasks.process_ids, (Key){pid}) = process;
    replay->usage += sizeof *process;
    return process;
}

static Process *process_find(const Replay *replay, uint32_t pid)
{
    Process **known = table_find(&replay->tasks.process_ids, (Key){pid});
    return known ? *known : NULL;
}

Process *process_get(Replay *replay, uint32_t pid)
{
    Process *process = process_find(replay, pid);
    return process ? process : process_new(replay, pid);
}

static void process_free(void *data)
{
    Process *process = data;
    space_clear(process);
    table_clear(&process->live_bytes);
    table_clear(&process->resident);
    g_ptr_array_unref(process->threads);
    g_free(process);
}

static void forget_usage(Replay *replay, Process *process)
{
    for (size_t i = 0; i < process->resident.count; i++)
        replay->tasks.resident_bytes[table_key(&process->resident, i)->a] -=
            *(double *)table_value(&process->resident, i);
    table_clear(&process->resident);
    replay->tasks.read_bytes -= process->read_bytes;
    process->read_bytes = 0;
}

/* The address space stays for a while, since samples of the exit itself may follow. */
static void process_end(Replay *replay, Process *process)
{
    forget_usage(replay, process);
    blocks_end_all(replay, process);
    Process **slot =
        &replay->tasks.lingering[replay->tasks.ended_processes++ % LINGERING_PROCESSES];
    if (*slot && *slot != process && (*slot)->threads->len == 0)
        space_clear(*slot);
    *slot = process;
}

void thread_rename(Replay *replay, Thread *thread, const char *name)
{
    const AnalysisOptions *options = &replay->options;
    const char *kept = catalog_intern(&replay->run.catalog, name);
    if (kept)
        thread->name = kept;
    thread->is_selected = options->tid_count == 0 && !options->thread_name;
    for (size_t i = 0; i < options->tid_count; i++)
        thread->is_selected |= options->tids[i] == thread->tid;
    if (options->thread_name)
        thread->is_selected |= pattern_matches(options->thread_name, thread->name);
}

static void thread_clear(Thread *thread)
{
    g_array_unref(thread->affinities);
    g_array_unref(thread->policies);
    g_clear_pointer(&thread->open_regions, g_array_unref);
}

/* A Table cannot lose an entry, so one with many empty ones is made anew. */
static void forget_id(Table *ids, Key key, const void *task, size_t task_count)
{
    void **entry = table_find(ids, key);
    if (entry && *entry == task)
        *entry = NULL;
    if (ids->count < 4 * task_count + LEAST_SHORT_THREADS)
        return;
    Table kept = table_make(sizeof(void *), ids->usage);
    for (size_t i = 0; i < ids->count; i++) {
        void *other = *(void **)table_value(ids, i);
        if (other)
            *(void **)table_get(&kept, *table_key(ids, i)) = other;
    }
    table_clear(ids);
    *ids = kept;
}

static void forget_process(Replay *replay, Process *process)
{
    TaskTable *tasks = &replay->tasks;
    for (size_t i = 0; i < LINGERING_PROCESSES; i++)
        tasks->lingering[i] = tasks->lingering[i] == process ? NULL : tasks->lingering[i];
    forget_id(&tasks->process_ids, (Key){process->pid}, process,
              g_hash_table_size(tasks->processes));
    g_hash_table_remove(tasks->processes, process);
    replay->usage -= sizeof *process;
}

/* An empty entry. Past the limit it is that of a short thread which ended a while ago, so that
 * memory follows the live threads. */
static Thread *take_entry(Replay *replay)
{
    TaskTable *tasks = &replay->tasks;
    GPtrArray *threads = replay->run.threads;
    if (threads->len < replay->options.thread_limit ||
        tasks->short_threads.length < LEAST_SHORT_THREADS) {
        g_ptr_array_add(threads, g_memdup2(&(Thread){threads->len}, sizeof(Thread)));
        replay->usage += sizeof(Thread);
        return threads->pdata[threads->len - 1];
    }
    Thread *thread = g_queue_pop_head(&tasks->short_threads);
    Process *process = thread->process;
    replay->run.reused_threads++;
    forget_id(&tasks->thread_ids, (Key){thread->pid, thread->tid}, thread, threads->len);
    process->leader = process->leader == thread ? NULL : process->leader;
    if (--process->thread_entries == 0)
        forget_process(replay, process);
    owner_at(&replay->run, owner_intern(replay, (Owner){OWNER_STACK, .label = thread->index}))
        ->allocations = 0;
    replay->usage -= thread->affinities->len * sizeof(AffinityChange) +
                     thread->policies->len * sizeof(PolicyChange);
    thread_clear(thread);
    *thread = (Thread){thread->index};
    return thread;
}

static Thread *thread_new(Replay *replay, Process *process, uint32_t tid, uint64_t time_ns)
{
    process->thread_entries++;
    Thread *thread = take_entry(replay);
    thread->pid = process->pid;
    thread->tid = tid;
    thread->process = process;
    thread->confinement = &process->confinement;
    thread->begin_ns = time_ns;
    thread->home_cpu = CPU_UNKNOWN;
    thread->affinities = g_array_new(FALSE, FALSE, sizeof(AffinityChange));
    thread->policies = g_array_new(FALSE, FALSE, sizeof(PolicyChange));
    thread->place_in_process = process->threads->len;
    thread_rename(replay, thread, NULL);
    if (replay->emulation) {
        thread->home_cpu = emulation_cpu(replay->emulation, replay->run.nodes, thread->pid, tid);
        thread->affinity.binding = BINDING_PINNED;
        replay->run.emulated_workers = emulation_workers(replay->emulation);
    }
    if (tid == process->pid)
        process->leader = thread;
    g_ptr_array_add(process->threads, thread);
    *(Thread **)table_get(&replay->tasks.thread_ids, (Key){process->pid, tid}) = thread;
    replay->tasks.thread_cache[tid % THREAD_CACHE_SLOTS] = thread;
    return thread;
}

static void thread_free(void *data)
{
    thread_clear(data);
    g_free(data);
}

void tasks_init(Replay *replay)
{
    TaskTable *tasks = &replay->tasks;
    replay->run.threads = g_ptr_array_new_with_free_func(thread_free);
    replay->run.node_pages = table_make(sizeof(NodePages), &replay->usage);
    tasks->processes = g_hash_table_new_full(NULL, NULL, process_free, NULL);
    tasks->unplaced_stacks = g_ptr_array_new();
    tasks->thread_ids = tasks->process_ids = table_make(sizeof(void *), &replay->usage);
}

void tasks_clear(Replay *replay)
{
    TaskTable *tasks = &replay->tasks;
    g_ptr_array_unref(replay->run.threads);
    table_clear(&replay->run.node_pages);
    g_hash_table_unref(tasks->processes);
    g_queue_clear(&tasks->short_threads);
    g_ptr_array_unref(tasks->unplaced_stacks);
    table_clear(&tasks->thread_ids);
    table_clear(&tasks->process_ids);
}

static Thread *thread_find(const Replay *replay, uint32_t pid, uint32_t tid)
{
    Thread **known = table_find(&replay->tasks.thread_ids, (Key){pid, tid});
    return known ? *known : NULL;
}

Thread *thread_look_up(Replay *replay, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
    Thread *thread = thread_find(replay, pid, tid);
    if (!thread)
        return thread_new(replay, process_get(replay, pid), tid, time_ns);
    return replay->tasks.thread_cache[tid % THREAD_CACHE_SLOTS] = thread;
}

static void thread_end(Replay *replay, Thread *thread, uint64_t time_ns)
{
    if (thread->has_ended)
        return;
    thread->has_ended = true;
    thread->end_ns = MAX(time_ns, thread->begin_ns);
    regions_abandon(replay, thread);
    if (thread->samples < SHORT_THREAD_SAMPLES && thread->touched_bytes < SHORT_THREAD_BYTES)
        g_queue_push_tail(&replay->tasks.short_threads, thread);
    GPtrArray *siblings = thread->process->threads;
    g_ptr_array_remove_index_fast(siblings, thread->place_in_process);
    if (thread->place_in_process < siblings->len)
        ((Thread *)siblings->pdata[thread->place_in_process])->place_in_process =
            thread->place_in_process;
}

static void end_other_threads(Replay *replay, Process *process, const Thread *survivor,
                              uint64_t time_ns)
{
    for (guint i = process->threads->len; i-- > 0;) {
        if (process->threads->pdata[i] != survivor)
            thread_end(replay, process->threads->pdata[i], time_ns);
    }
}

static Process *start_process(Replay *replay, const Np__Event *event, uint64_t time_ns)
{
    Process *former = process_find(replay, event->pid);
    Process *parent = process_find(replay, event->task_start->parent_pid);
    if (former && former->threads->len > 0) {
        end_other_threads(replay, former, NULL, time_ns);
        process_end(replay, former);
    }
    Process *process = process_new(replay, event->pid);
    if (parent && parent != former) {
        space_inherit(process, parent);
        process->confinement = parent->confinement;
        process->confinement.locked_bytes = 0;
    }
    return process;
}

/* Two sources may announce one start, and a thread's first record may overtake its start. */
static bool is_same_start(const Thread *known, const Np__TaskStart *start, uint64_t time_ns)
{
    const uint64_t slack_ns = 100000000;
    return known && !known->has_ended &&
           (start->existed || time_ns - known->begin_ns < slack_ns || time_ns < known->begin_ns);
}

void tasks_start(Replay *replay, const Np__Event *event)
{
    const Np__TaskStart *start = event->task_start;
    uint64_t time_ns = run_time(&replay->run, event->time_ns);
    const Thread *creator =
        start->existed ? NULL : thread_find(replay, start->parent_pid, start->parent_tid);
    Thread *thread = thread_find(replay, event->pid, event->tid);
    if (!is_same_start(thread, start, time_ns)) {
        bool forks = event->tid == event->pid && !start->existed;
        Process *process =
            forks ? start_process(replay, event, time_ns) : process_get(replay, event->pid);
        if (thread)
            thread_end(replay, thread, time_ns);
        thread = thread_new(replay, process, event->tid, time_ns);
    }
    if (creator && creator != thread) {
        thread_rename(replay, thread, thread->name ? NULL : creator->name);
        pinning_inherit(replay, thread, creator);
    }
    thread_rename(replay, thread, start->name);
    if (start->stack_pointer != 0 && event->tid != event->pid) {
        thread->stack_pointer = start->stack_pointer;
        g_ptr_array_add(replay->tasks.unplaced_stacks, thread);
        replay->usage += sizeof(Thread *);
    }
}

void tasks_exit(Replay *replay, const Np__Event *event)
{
    Thread *thread = thread_find(replay, event->pid, event->tid);
    if (!thread || thread->has_ended)
        return;
    thread_end(replay, thread, run_time(&replay->run, event->time_ns));
    if (thread->process->threads->len == 0)
        process_end(replay, thread->process);
}

void tasks_exec(Replay *replay, const Np__Event *event)
{
    uint64_t time_ns = run_time(&replay->run, event->time_ns);
    Thread *thread = thread_get(replay, event->pid, event->pid, time_ns);
    Process *process = thread->process;
    if (thread->has_ended) {
        /* Another thread made the call, and takes over the first one's id. */
        const Thread *caller = process->threads->len > 0 ? process->threads->pdata[0] : thread;
        thread = thread_new(replay, process, event->pid, time_ns);
        pinning_inherit(replay, thread, caller);
    }
    end_other_threads(replay, process, thread, time_ns);
    regions_abandon(replay, thread);
    blocks_end_all(replay, process);
    forget_usage(replay, process);
    space_clear(process);
    space_init(replay, process);
    thread_rename(replay, thread, event->exec->name);
}

void tasks_add_resident(Replay *replay, Process *process, uint16_t node, double bytes)
{
    if (replay->emulation) {
        /* The readings are too rare to catch the peak of a short run. */
        bytes = MAX(bytes, -process->read_bytes);
        process->read_bytes += bytes;
        replay->tasks.read_bytes += bytes;
        replay->run.peak_bytes = MAX(replay->run.peak_bytes, replay->tasks.read_bytes);
    }
    if (replay->emulation || node == NODE_UNKNOWN)
        return;
    double *own = table_get(&process->resident, (Key){node});
    bytes = MAX(bytes, -*own);
    *own += bytes;
    replay->tasks.resident_bytes[node] += bytes;
    NodePages *pages = table_get(&replay->run.node_pages, (Key){node});
    pages->last_bytes = replay->tasks.resident_bytes[node];
    pages->peak_bytes = MAX(pages->peak_bytes, pages->last_bytes);
}

void tasks_note_usage(Replay *replay, const Np__Event *event)
{
    const Np__NodeUsage *usage = event->node_usage;
    Process *process = process_get(replay, event->pid);
    forget_usage(replay, process);
    for (size_t i = 0; i < usage->n_bytes; i++)
        process->read_bytes += (double)usage->bytes[i];
    replay->tasks.read_bytes += process->read_bytes;
    replay->run.peak_bytes = MAX(replay->run.peak_bytes, replay->tasks.read_bytes);
    if (replay->emulation)
        return;
    for (size_t i = 0; i < MIN(usage->n_nodes, usage->n_bytes); i++) {
        uint32_t node = usage->nodes[i];
        if (node_map_checked(replay->run.nodes, node) == NODE_UNKNOWN)
            continue;
        *(double *)table_get(&process->resident, (Key){node}) += (double)usage->bytes[i];
        replay->tasks.resident_bytes[node] += (double)usage->bytes[i];
        table_get(&replay->run.node_pages, (Key){node});
    }
    for (size_t i = 0; i < replay->run.node_pages.count; i++) {
        NodePages *pages = table_value(&replay->run.node_pages, i);
        pages->last_bytes = replay->tasks.resident_bytes[table_key(&replay->run.node_pages, i)->a];
        pages->peak_bytes = MAX(pages->peak_bytes, pages->last_bytes);
    }
}
