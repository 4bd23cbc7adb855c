/* Reads an event set's rings, and says of each record whose it is. */
#include <sys/epoll.h>

#include "base/clock.h"
#include "collector/sampler/event_set.h"
#include "proto/thinning.h"

/* The fields that plan_add_event() gives every event fix the start of a sample and the end
 * of the rest. */
typedef struct {
    struct perf_event_header header;
    uint64_t id;
    uint64_t ip;
    uint32_t pid, tid;
    uint64_t time_ns;
} SampleStart;

typedef struct {
    uint32_t pid, tid;
    uint64_t time_ns;
    uint32_t cpu, reserved;
    uint64_t id;
} Trailer;

typedef struct {
    struct perf_event_header header;
    uint64_t id;
    uint64_t count;
    Trailer trailer;
} LostRecord;

typedef struct {
    EventSet *set;
    CpuEvents *cpu;
    RingKind kind;
    RawRecordFn deliver;
    void *context;
    uint64_t last_id;
    size_t last_index;
    uint64_t strays; /* records of no event that we know */
} RingDrain;

#define UNKNOWN_INDEX SIZE_MAX

static size_t index_of(RingDrain *drain, uint64_t id)
{
    if (id != drain->last_id) {
        drain->last_id = id;
        drain->last_index =
            GPOINTER_TO_SIZE(g_hash_table_lookup(drain->set->index_of_id, GSIZE_TO_POINTER(id))) -
            1;
    }
    return drain->last_index;
}

static void deliver_loss(RingDrain *drain, uint64_t count, uint64_t time_ns)
{
    size_t index = drain->kind == RING_FAULTS ? drain->set->plan.count - 1 : 0;
    LostRecord lost = {
        .header = {.type = PERF_RECORD_LOST, .size = sizeof lost},
        .count = count,
        .trailer = {.time_ns = time_ns, .cpu = drain->cpu->id, .id = index},
    };
    RawRecord record = {RAW_BROADCAST, .time_ns = time_ns, .bytes = &lost, .size = sizeof lost};
    drain->deliver(drain->context, &record);
}

/* We hear of a loss in two ways, each with a running total, and report it once. */
static void report_losses_up_to(RingDrain *drain, uint64_t total, uint64_t time_ns)
{
    LossCount *losses = &drain->cpu->losses[drain->kind];
    if (total > losses->reported) {
        deliver_loss(drain, total - losses->reported, time_ns);
        losses->reported = total;
    }
}

/* The kernel announces a loss only before the ring's next record, which may never come. */
static void ask_for_losses(RingDrain *drain)
{
    uint64_t total = 0;
    for (size_t i = 0; i < drain->cpu->events->len; i++) {
        const OpenEvent *event = &g_array_index(drain->cpu->events, OpenEvent, i);
        const PlannedEvent *planned = &drain->set->plan.events[event->index];
        EventTotals totals;
        if (ring_kind_of(planned) == drain->kind && planned->attr.read_format & PERF_FORMAT_LOST &&
            event_set_read(drain->set, event, &totals))
            total += totals.lost;
    }
    report_losses_up_to(drain, total, clock_now_ns());
}

static bool is_first_copy(const RingDrain *drain, uint32_t tid, size_t index, uint64_t id,
                          uint64_t time_ns)
{
    return !drain->set->duplicates ||
           duplicate_filter_accepts(drain->set->duplicates, tid,
                                    drain->cpu->id * PLAN_EVENT_LIMIT + index, id, time_ns);
}

/* The kernel gives 0 to the idle task and to other pid namespaces, and -1 to the dead. */
static bool is_visible(uint32_t pid)
{
    return pid != 0 && pid != UINT32_MAX;
}

/* Once a timer's period has changed, the kernel may go on reporting an earlier one. A copy that a
 * thread has inherited never changes, so its word holds. */
static uint64_t timer_period(const EventSet *set, const PlannedEvent *event,
                             const SampleStart *sample, uint64_t reported_ns)
{
    if (set->period_changed_ns == 0 ||
        (!set->plan.whole_cpus &&
         !g_hash_table_contains(set->opened_threads, GUINT_TO_POINTER(sample->tid))))
        return reported_ns;
    return sample->time_ns < set->period_changed_ns
               ? planned_timer_period_ns(event, set->earlier_frequency_hz)
               : event->attr.sample_period;
}

static void correct_period(const RingDrain *drain, const PlannedEvent *event, uint64_t *words)
{
    EventSet *set = drain->set;
    const SampleStart *sample = (const SampleStart *)words;
    size_t place = sizeof *sample / 8 + (event->attr.sample_type & PERF_SAMPLE_ADDR ? 2 : 1);
    if (!(event->attr.sample_type & PERF_SAMPLE_PERIOD) || place >= sample->header.size / 8)
        return;
    if (planned_event_is_timer(event)) {
        words[place] = timer_period(set, event, sample, words[place]);
        set->short_threads.sampled_ns += words[place];
    } else {
        words[place] = thinning_weighted(words[place], drain->cpu->period_scale[event->operation]);
    }
}

static void take_sample(RingDrain *drain, uint64_t *words)
{
    SampleStart *sample = (SampleStart *)words;
    size_t index =
        sample->header.size < sizeof *sample ? UNKNOWN_INDEX : index_of(drain, sample->id);
    if (index == UNKNOWN_INDEX) {
        drain->strays++;
        return;
    }
    const PlannedEvent *event = &drain->set->plan.events[index];
    if (event->role == ROLE_IGNORED || !is_visible(sample->pid) ||
        !is_first_copy(drain, sample->tid, index, sample->id, sample->time_ns))
        return;
    sample->id = index;
    correct_period(drain, event, words);
    RawRecord record = {
        .kind = planned_event_is_fault(event) ? RAW_EVENT : RAW_SAMPLE,
        .pid = sample->pid,
        .tid = sample->tid,
        .time_ns = sample->time_ns,
        .bytes = words,
        .size = sample->header.size,
    };
    drain->deliver(drain->context, &record);
}

/* False for a record that nobody needs. */
static bool classify(const struct perf_event_header *header, RawRecord *record)
{
    const uint32_t *ids = (const uint32_t *)(header + 1);
    record->pid = ids[0];
    record->tid = ids[1];
    switch (header->type) {
    case PERF_RECORD_THROTTLE:
        record->kind = RAW_BROADCAST;
        record->pid = record->tid = 0;
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record->kind = header->type == PERF_RECORD_FORK ? RAW_TASK_START : RAW_TASK_EXIT;
        record->parent_pid = ids[1];
        record->tid = ids[2];
        break;
    case PERF_RECORD_COMM:
        record->kind = header->misc & PERF_RECORD_MISC_COMM_EXEC ? RAW_EXEC : RAW_EVENT;
        break;
    case PERF_RECORD_MMAP2:
        record->kind = RAW_EVENT;
        break;
    default:
        return false;
    }
    return is_visible(record->pid);
}

static void take_side_band(RingDrain *drain, uint64_t *words)
{
    const struct perf_event_header *header = (const struct perf_event_header *)words;
    if (header->size < sizeof *header + 8 + sizeof(Trailer))
        return;
    Trailer *trailer = (Trailer *)((uint8_t *)words + header->size) - 1;
    if (header->type == PERF_RECORD_LOST) {
        LossCount *losses = &drain->cpu->losses[drain->kind];
        losses->announced += ((const LostRecord *)words)->count;
        report_losses_up_to(drain, losses->announced, trailer->time_ns);
        return;
    }
    if (header->type == PERF_RECORD_LOST_SAMPLES) { /* dropped by the hardware, not the ring */
        deliver_loss(drain, words[1], trailer->time_ns);
        return;
    }

    RawRecord record = {.time_ns = trailer->time_ns, .bytes = words, .size = header->size};
    size_t index = index_of(drain, trailer->id);
    if (index == UNKNOWN_INDEX || !classify(header, &record))
        return;
    DuplicateFilter *duplicates = drain->set->duplicates;
    if (record.kind == RAW_TASK_EXIT && duplicates
            ? !duplicate_filter_accepts_exit(duplicates, record.tid, record.time_ns)
            : !is_first_copy(drain, trailer->tid, index, trailer->id, record.time_ns))
        return;
    drain->set->short_threads.exits += record.kind == RAW_TASK_EXIT && record.tid != record.pid;
    trailer->id = index;
    drain->deliver(drain->context, &record);
}

static void take_record(void *context, uint64_t *words)
{
    if (((const struct perf_event_header *)words)->type == PERF_RECORD_SAMPLE)
        take_sample(context, words);
    else
        take_side_band(context, words);
}

static void clear_wakeups(const EventSet *set)
{
    struct epoll_event ready[64];
    while (epoll_wait(set->epoll_fd, ready, G_N_ELEMENTS(ready), 0) == G_N_ELEMENTS(ready))
        continue;
}

void event_set_drain(EventSet *set, RawRecordFn deliver, void *context)
{
    clear_wakeups(set);
    event_set_upkeep(set, clock_now_ns());
    /* A queue that is nearly full thins the end of a round more, so no CPU is always last. Steps of
     * the golden ratio spread the starts evenly. */
    size_t first = (size_t)((uint64_t)(set->drains++ * 0x9e3779b9U) * set->cpu_count >> 32);
    for (size_t i = 0; i < set->cpu_count; i++) {
        CpuEvents *cpu = &set->cpus[(first + i) % set->cpu_count];
        for (RingKind kind = 0; kind < RING_KIND_COUNT; kind++) {
            RingDrain drain = {set, cpu, kind, deliver, context, .last_index = UNKNOWN_INDEX};
            Ring *ring = &cpu->rings[kind];
            if (ring->control && ring_drain(ring, set->scratch, take_record, &drain))
                ask_for_losses(&drain);
            if (drain.strays)
                deliver_loss(&drain, drain.strays, clock_now_ns());
        }
    }
    event_set_follow_short_threads(set, clock_now_ns());
}
