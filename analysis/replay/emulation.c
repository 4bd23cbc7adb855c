/* The threads that do the work get seats in the order of their creation, and the seats are spread
 * over the nodes in blocks, as OMP_PROC_BIND=spread does. A new team takes the seats that the last
 * one left. Helpers, and a first thread that only waits, run on the first node. */
#include "analysis/replay/emulation.h"

#include "base/table.h"

#define NO_SEAT UINT32_MAX

typedef struct {
    uint64_t begin_ns;
    uint64_t end_ns; /* 0 while it lives */
    double work;     /* samples and touches while another thread lived */
    uint32_t seat;
} Task;

struct Emulation {
    Table tasks; /* pid, tid -> Task, in order of appearance */
    size_t alive;
    bool is_seated;
    size_t seats;
};

Emulation *emulation_new(size_t *usage)
{
    Emulation *emulation = g_new0(Emulation, 1);
    emulation->tasks = table_make(sizeof(Task), usage);
    return emulation;
}

void emulation_free(Emulation *emulation)
{
    if (emulation)
        table_clear(&emulation->tasks);
    g_free(emulation);
}

static Task *task_get(Emulation *emulation, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
    Task *task = table_find(&emulation->tasks, (Key){pid, tid});
    if (!task) {
        task = table_add(&emulation->tasks, (Key){pid, tid});
        *task = (Task){.begin_ns = time_ns, .seat = NO_SEAT};
        emulation->alive++;
    }
    return task;
}

static void preview_event(Emulation *emulation, const Np__Event *event)
{
    if (event->what_case == NP__EVENT__WHAT_TASK_START)
        task_get(emulation, event->pid, event->tid, event->time_ns);
    Task *task = table_find(&emulation->tasks, (Key){event->pid, event->tid});
    if (event->what_case == NP__EVENT__WHAT_TASK_EXIT && task && task->end_ns == 0) {
        task->end_ns = MAX(event->time_ns, 1);
        emulation->alive--;
    }
}

void emulation_preview(Emulation *emulation, const Batch *batch)
{
    /* A touch of this many bytes takes about as long as one sample stands for. */
    const double bytes_per_sample = 2 << 20;
    for (BatchCursor run = {0}; batch_next_run(batch, &run);) {
        for (size_t i = run.begin; i < run.end; i++) {
            if (run.kind == RECORD_EVENT) {
                preview_event(emulation, batch->events[i]);
            } else if (run.kind == RECORD_SAMPLE) {
                const Sample *sample = &batch->samples[i];
                Task *task = task_get(emulation, sample->pid, sample->tid, sample->time_ns);
                task->work += emulation->alive > 1;
            } else if (run.kind == RECORD_TOUCH) {
                const Touch *touch = &batch->touches[i];
                Task *task = task_get(emulation, touch->pid, touch->tid, touch->time_ns);
                task->work += emulation->alive > 1 ? (double)touch->bytes / bytes_per_sample : 0;
            }
        }
    }
}

static uint64_t end_of(const Task *task)
{
    return task->end_ns ? task->end_ns : UINT64_MAX;
}

/* A team is the threads that start before the last of them has ended. Members of a team of short
 * threads may not overlap on a small machine, but each still stands for a CPU of its own. */
static size_t team_end(const Table *tasks, size_t first)
{
    uint64_t last_end_ns = end_of(table_value(tasks, first));
    size_t end = first + 1;
    for (; end < tasks->count; end++) {
        const Task *task = table_value(tasks, end);
        if (task->begin_ns >= last_end_ns)
            break;
        last_end_ns = MAX(last_end_ns, end_of(task));
    }
    return end;
}

static double most_work(const Table *tasks, size_t first, size_t end)
{
    double most = 0;
    for (size_t i = first; i < end; i++)
        most = MAX(most, ((const Task *)table_value(tasks, i))->work);
    return most;
}

static void seat_team(Emulation *emulation, size_t first, size_t end, uint32_t taken)
{
    const double least_share = 0.02;
    const size_t most_seats = 4096;
    const Table *tasks = &emulation->tasks;
    double most = most_work(tasks, first, end);
    g_autoptr(GArray) free_at = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    for (size_t i = first; i < end; i++) {
        Task *task = table_value(tasks, i);
        if (task->work == 0 || task->work < most * least_share)
            continue;
        /* A seat is handed on only once the team is as large as any before it. */
        guint seat = taken + free_at->len < emulation->seats ? free_at->len : 0;
        while (seat < free_at->len && g_array_index(free_at, uint64_t, seat) > task->begin_ns)
            seat++;
        seat %= most_seats;
        if (seat == free_at->len)
            g_array_set_size(free_at, seat + 1);
        g_array_index(free_at, uint64_t, seat) = end_of(task);
        task->seat = taken + seat;
    }
    emulation->seats = MAX(emulation->seats, taken + free_at->len);
}

static void assign_seats(Emulation *emulation)
{
    const Table *tasks = &emulation->tasks;
    if (emulation->is_seated || tasks->count == 0)
        return;
    emulation->is_seated = true;
    Task *leader = table_value(tasks, 0);
    if (leader->work >= most_work(tasks, 1, tasks->count) / 4)
        leader->seat = 0;
    emulation->seats = leader->seat == 0;
    for (size_t first = 1, end = 0; first < tasks->count; first = end) {
        end = team_end(tasks, first);
        seat_team(emulation, first, end, leader->seat == 0);
    }
}

size_t emulation_workers(Emulation *emulation)
{
    assign_seats(emulation);
    return emulation->seats;
}

uint16_t emulation_cpu(Emulation *emulation, const NodeMap *nodes, uint32_t pid, uint32_t tid)
{
    assign_seats(emulation);
    if (nodes->cpu_node_count == 0)
        return CPU_UNKNOWN;
    const Task *task = table_find(&emulation->tasks, (Key){pid, tid});
    size_t index = 0;
    if (task && task->seat != NO_SEAT && emulation->seats > 0)
        index = task->seat * nodes->cpu_node_count / emulation->seats;
    return nodes->first_cpu[nodes->cpu_nodes[index]];
}
