/* Follows how long an event set's events get on the counters, threads that end soon, and CPUs that
 * come back online. */
#include "base/clock.h"
#include "collector/sampler/event_set.h"

#define FIRST_INTERVAL_NS (10 * NS_PER_MS)
#define LONGEST_INTERVAL_NS NS_PER_S
#define LEAST_MEASURED_NS (8 * NS_PER_MS) /* the kernel rotates events every 1 to 4 ms */
/* Reading one event after another is no snapshot, so a ratio this close to 1 is 1. */
#define LEAST_REAL_SCALE 1.02

enum {
    MOST_READS = 2048,   /* at a time, since each may interrupt another CPU */
    REST_PER_WORK = 200, /* one read visits the event's copy in every thread that inherited it */
};

typedef struct {
    uint64_t enabled_ns[SERIES_COUNT];
    uint64_t running_ns[SERIES_COUNT];
} Times;

bool event_set_read(const EventSet *set, const OpenEvent *event, EventTotals *totals)
{
    uint64_t values[4] = {0}; /* the count comes first, and the last is not always there */
    if (set->host->read(set->host, event->fd, values, sizeof values) < 3 * 8)
        return false;
    *totals = (EventTotals){values[1], values[2], values[3]};
    return true;
}

/* Adds the time since the last look. A thread's event is enabled wherever the thread runs, but
 * runs only on its own CPU: so the CPUs' running times add up, and the enabled ones do not. */
static void measure(const EventSet *set, OpenEvent *event, Times *times)
{
    const PlannedEvent *planned = &set->plan.events[event->index];
    EventTotals now;
    if (!planned_event_is_sampled(planned) || !event_set_read(set, event, &now))
        return;
    size_t series = planned->operation;
    times->enabled_ns[series] =
        MAX(times->enabled_ns[series], now.enabled_ns - event->seen.enabled_ns);
    times->running_ns[series] += now.running_ns - event->seen.running_ns;
    event->seen = now;
}

static void set_scales(CpuEvents *cpu, const Times *times)
{
    for (size_t series = 0; series < SERIES_COUNT; series++) {
        if (times->enabled_ns[series] < LEAST_MEASURED_NS || !times->running_ns[series])
            continue;
        double scale = (double)times->enabled_ns[series] / (double)times->running_ns[series];
        cpu->period_scale[series] = scale < LEAST_REAL_SCALE ? 1 : scale;
    }
}

static void tend_whole_cpu(EventSet *set, CpuEvents *cpu)
{
    Times times = {0};
    for (size_t i = 0; i < cpu->events->len; i++)
        measure(set, &g_array_index(cpu->events, OpenEvent, i), &times);
    set_scales(cpu, &times);

    /* Taking a CPU offline stops its events for good, and their clocks with them. */
    bool stopped = true;
    for (size_t series = 0; series < SERIES_COUNT; series++)
        stopped &= times.enabled_ns[series] == 0;
    if (stopped) {
        event_set_reopen_cpu(set, cpu);
        for (RingKind kind = 0; kind < RING_KIND_COUNT; kind++) /* new events count from 0 */
            cpu->losses[kind] = (LossCount){0};
    }
}

static void tend_threads(EventSet *set)
{
    uint32_t first = set->next_thread_to_measure;
    uint32_t count = MAX(1, MOST_READS / (set->cpu_count * set->plan.count));
    count = MIN(count, set->thread_count - first);
    set->next_thread_to_measure = (first + count) % set->thread_count;

    g_autofree Times *threads = g_new0(Times, count);
    for (CpuEvents *cpu = set->cpus; cpu < set->cpus + set->cpu_count; cpu++) {
        for (size_t i = 0; i < cpu->events->len; i++) {
            OpenEvent *event = &g_array_index(cpu->events, OpenEvent, i);
            if (event->thread - first < count)
                measure(set, event, &threads[event->thread - first]);
        }
    }
    Times all = {0};
    for (size_t thread = 0; thread < count; thread++) {
        for (size_t series = 0; series < SERIES_COUNT; series++) {
            all.enabled_ns[series] += threads[thread].enabled_ns[series];
            all.running_ns[series] += threads[thread].running_ns[series];
        }
    }
    for (size_t i = 0; i < set->cpu_count; i++)
        set_scales(&set->cpus[i], &all);
}

void event_set_upkeep(EventSet *set, uint64_t now_ns)
{
    if (now_ns < set->upkeep_due_ns)
        return;
    /* Often at first, so that a short recording is scaled too. */
    set->upkeep_interval_ns =
        CLAMP(2 * set->upkeep_interval_ns, FIRST_INTERVAL_NS, LONGEST_INTERVAL_NS);
    uint64_t last_due_ns = set->upkeep_due_ns;
    set->upkeep_due_ns = now_ns + set->upkeep_interval_ns;

    if (set->plan.whole_cpus) {
        for (size_t i = 0; i < set->cpu_count; i++)
            tend_whole_cpu(set, &set->cpus[i]);
    } else if (set->plan.events[0].role != ROLE_TIMER) {
        uint64_t began_cpu_ns = clock_thread_cpu_ns();
        tend_threads(set);
        uint64_t rest_ns = (clock_thread_cpu_ns() - began_cpu_ns) * REST_PER_WORK;
        set->upkeep_due_ns = MAX(set->upkeep_due_ns, now_ns + rest_ns);
    }
    if (set->duplicates && last_due_ns > LONGEST_INTERVAL_NS)
        duplicate_filter_prune(set->duplicates, last_due_ns - LONGEST_INTERVAL_NS);
}

void event_set_follow_short_threads(EventSet *set, uint64_t now_ns)
{
    if (set->plan.whole_cpus)
        return;
    uint32_t present_hz = set->plan.frequency_hz;
    uint32_t frequency_hz = short_threads_choose_frequency(&set->short_threads, present_hz, now_ns);
    if (frequency_hz != present_hz)
        event_set_change_frequency(set, frequency_hz, NULL);
}
