/* Processes that run one program side by side, as the ranks of an MPI job do, share the nodes out
 * in order. Any other process has the whole machine. Each team of threads is then spread over its
 * process's nodes in blocks, as OMP_PROC_BIND=spread does, and a thread that is in no team runs on
 * the first of them. */
#include "analysis/replay/emulation.h"

#include "analysis/replay/teams.h"

/* A touch of this many bytes takes about as long as one sample stands for. */
#define BYTES_PER_SAMPLE (2.0 * 1024 * 1024)

/* A process with less than this share of its busiest sibling's work is a helper, not a rank. */
#define RANK_SHARE 0.25

struct Emulation {
    Preview preview;
    uint32_t ranks_per_node; /* 0 where a process's threads are spread */
    uint32_t rank;           /* of this profile */
    bool is_seated;
    size_t workers;
};

Emulation *emulation_new(const AnalysisOptions *options, size_t *usage)
{
    Emulation *emulation = g_new0(Emulation, 1);
    Preview *preview = &emulation->preview;
    catalog_init(&preview->catalog, usage);
    preview->processes = table_make(sizeof(PreviewProcess), usage);
    preview->threads = table_make(sizeof(PreviewThread), usage);
    preview->work = table_make(sizeof(double), usage);
    emulation->ranks_per_node = options->ranks_per_node;
    emulation->rank = options->profile;
    return emulation;
}

void emulation_free(Emulation *emulation)
{
    if (!emulation)
        return;
    catalog_clear(&emulation->preview.catalog);
    table_clear(&emulation->preview.processes);
    table_clear(&emulation->preview.threads);
    table_clear(&emulation->preview.work);
    g_free(emulation);
}

void emulation_preview_catalog(Emulation *emulation, const Np__Catalog *part)
{
    catalog_add(&emulation->preview.catalog, part);
    if (part->run && part->run->has_rank)
        emulation->rank = part->run->rank;
}

static PreviewProcess *process_of(const Preview *preview, const PreviewThread *thread)
{
    return table_value(&preview->processes, thread->process);
}

static PreviewThread *preview_thread(Preview *preview, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
    PreviewThread *thread = table_find(&preview->threads, (Key){pid, tid});
    if (thread)
        return thread;
    PreviewProcess *process = table_get(&preview->processes, (Key){pid});
    if (process->member.end_ns == 0)
        process->member.begin_ns = time_ns;
    process->member.end_ns = UINT64_MAX;
    process->live_threads++;
    thread = table_add(&preview->threads, (Key){pid, tid});
    *thread = (PreviewThread){
        {time_ns, UINT64_MAX}, table_index(&preview->processes, process), pid == tid};
    return thread;
}

static void preview_exit(Preview *preview, const Np__Event *event)
{
    PreviewThread *thread = table_find(&preview->threads, (Key){event->pid, event->tid});
    if (!thread || thread->member.end_ns != UINT64_MAX)
        return;
    thread->member.end_ns = CLAMP(event->time_ns, 1, UINT64_MAX - 1);
    PreviewProcess *process = process_of(preview, thread);
    if (--process->live_threads == 0)
        process->member.end_ns = thread->member.end_ns;
}

static void preview_event(Preview *preview, const Np__Event *event)
{
    if (event->what_case == NP__EVENT__WHAT_TASK_EXIT)
        preview_exit(preview, event);
    bool is_exec = event->what_case == NP__EVENT__WHAT_EXEC;
    if (!is_exec && event->what_case != NP__EVENT__WHAT_TASK_START)
        return;
    PreviewThread *thread = preview_thread(preview, event->pid, event->tid, event->time_ns);
    const PreviewProcess *parent =
        is_exec ? NULL : table_find(&preview->processes, (Key){event->task_start->parent_pid});
    const char *name = is_exec ? event->exec->name : event->task_start->name;
    if (is_exec || thread->is_first)
        process_of(preview, thread)->program =
            parent ? parent->program : catalog_intern(&preview->catalog, name);
}

static void add_work(Preview *preview, const PreviewThread *thread, uint32_t location, double work)
{
    PreviewProcess *process = process_of(preview, thread);
    process->member.work += work;
    if (!thread->is_first || process->live_threads > 1)
        *(double *)table_get(&preview->work,
                             (Key){table_index(&preview->threads, thread), location}) += work;
}

void emulation_preview(Emulation *emulation, const Batch *batch)
{
    Preview *preview = &emulation->preview;
    for (BatchCursor run = {0}; batch_next_run(batch, &run);) {
        for (size_t i = run.begin; i < run.end; i++) {
            if (run.kind == RECORD_EVENT) {
                preview_event(preview, batch->events[i]);
            } else if (run.kind == RECORD_SAMPLE) {
                const Sample *sample = &batch->samples[i];
                add_work(preview,
                         preview_thread(preview, sample->pid, sample->tid, sample->time_ns),
                         sample->location, 1);
            } else if (run.kind == RECORD_TOUCH) {
                const Touch *touch = &batch->touches[i];
                add_work(preview, preview_thread(preview, touch->pid, touch->tid, touch->time_ns),
                         touch->location, (double)touch->bytes / BYTES_PER_SAMPLE);
            }
        }
    }
}

/* Siblings run the same program with as many threads, which a forked helper does not. */
static void seat_processes(Preview *preview)
{
    Table jobs = table_make(sizeof(GPtrArray *), preview->processes.usage);
    for (size_t i = 0; i < preview->processes.count; i++) {
        PreviewProcess *process = table_value(&preview->processes, i);
        Key key = {process->program ? g_str_hash(process->program) : 0, process->team_size};
        GPtrArray **job = table_get(&jobs, key);
        if (!*job)
            *job = g_ptr_array_new();
        g_ptr_array_add(*job, &process->member);
    }
    for (size_t i = 0; i < jobs.count; i++) {
        g_autoptr(GPtrArray) job = *(GPtrArray **)table_value(&jobs, i);
        seat_team(job, 0, RANK_SHARE);
    }
    table_clear(&jobs);
}

static void assign_seats(Emulation *emulation)
{
    Preview *preview = &emulation->preview;
    if (emulation->is_seated)
        return;
    emulation->is_seated = true;
    teams_seat(preview);
    table_clear(&preview->work);
    seat_processes(preview);
    double most_work = 0;
    for (size_t i = 0; i < preview->processes.count; i++) {
        const PreviewProcess *process = table_value(&preview->processes, i);
        if (process->member.work > most_work)
            emulation->workers = (size_t)process->team_size * process->member.seats;
        most_work = MAX(most_work, process->member.work);
    }
}

size_t emulation_workers(Emulation *emulation)
{
    assign_seats(emulation);
    return emulation->workers;
}

static size_t node_index(const Emulation *emulation, const PreviewThread *thread, size_t nodes)
{
    const TeamMember *process = &process_of(&emulation->preview, thread)->member;
    size_t processes = MAX(process->seats, 1);
    if (emulation->ranks_per_node > 0)
        return (emulation->rank * processes + process->seat) / emulation->ranks_per_node % nodes;
    size_t threads = MAX(thread->member.seats, 1);
    return (process->seat * threads + thread->member.seat) * nodes / (processes * threads);
}

uint16_t emulation_cpu(Emulation *emulation, const NodeMap *nodes, uint32_t pid, uint32_t tid)
{
    assign_seats(emulation);
    if (nodes->cpu_node_count == 0)
        return CPU_UNKNOWN;
    const PreviewThread *thread = table_find(&emulation->preview.threads, (Key){pid, tid});
    size_t index = thread ? node_index(emulation, thread, nodes->cpu_node_count) : 0;
    return nodes->first_cpu[nodes->cpu_nodes[index]];
}
