/* A plan's events, opened on every CPU for some threads or for all, and the rings they fill.
 *
 * event_set.c opens them, event_drain.c reads the rings, and event_upkeep.c follows multiplexing,
 * short threads, and CPUs that come and go. */
#pragma once

#include "collector/sampler/duplicate_filter.h"
#include "collector/sampler/plan.h"
#include "collector/sampler/ring.h"
#include "collector/sampler/short_threads.h"

/* Page faults come in floods, so they have their own ring, and crowd out no sample. */
typedef enum { RING_SAMPLES, RING_FAULTS, RING_KIND_COUNT } RingKind;

/* Loads and stores take turns on the counters separately. Indexed by Operation. */
enum { SERIES_COUNT = 3 };

typedef struct {
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t lost;
} EventTotals;

typedef struct {
    int fd;
    uint32_t thread; /* counts the threads that we opened events for */
    uint8_t index;   /* in the plan */
    EventTotals seen;
} OpenEvent;

typedef struct {
    uint64_t announced; /* by the kernel's records */
    uint64_t reported;  /* by us */
} LossCount;

typedef struct {
    int id;
    GArray *events; /* of OpenEvent */
    Ring rings[RING_KIND_COUNT];
    LossCount losses[RING_KIND_COUNT];
    double period_scale[SERIES_COUNT];
} CpuEvents;

typedef struct {
    const PerfHost *host;
    Plan plan;
    IdSet online;
    bool from_exec;
    int epoll_fd;
    CpuEvents *cpus;
    size_t cpu_count;
    size_t machine_cpu_count; /* more than cpu_count where the scope names its CPUs */
    uint32_t drains;
    GHashTable *opened_threads; /* by id; all others have inherited their events */
    GArray *anchors;            /* descriptors; see anchor_thread() */
    ShortThreads short_threads;
    uint32_t thread_count;
    GHashTable *index_of_id;       /* the kernel's event id to 1 + its index in the plan */
    DuplicateFilter *duplicates;   /* NULL unless threads were born while we attached */
    uint32_t earlier_frequency_hz; /* the plan's, until period_changed_ns */
    uint64_t period_changed_ns;
    uint64_t upkeep_due_ns;
    uint64_t upkeep_interval_ns;
    uint32_t next_thread_to_measure;
    uint64_t scratch[RING_RECORD_WORDS];
} EventSet;

/* Fits a copy of the plan to the kernel, and starts it. */
EventSet *event_set_open(const PerfHost *host, const Plan *plan, const SamplerScope *scope,
                         GError **error);

/* Records leave with their event's index in the plan as their identifier, and with periods that
 * are scaled for multiplexing. */
void event_set_drain(EventSet *set, RawRecordFn deliver, void *context);

/* Threads that have inherited the events keep their rate. */
bool event_set_change_frequency(EventSet *set, uint32_t frequency_hz, GError **error);

void event_set_free(EventSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventSet, event_set_free)

/* Between the three files. */
void event_set_upkeep(EventSet *set, uint64_t now_ns);
void event_set_follow_short_threads(EventSet *set, uint64_t now_ns);
void event_set_reopen_cpu(EventSet *set, CpuEvents *cpu);
bool event_set_read(const EventSet *set, const OpenEvent *event, EventTotals *totals);

static inline RingKind ring_kind_of(const PlannedEvent *event)
{
    return planned_event_is_fault(event) ? RING_FAULTS : RING_SAMPLES;
}
