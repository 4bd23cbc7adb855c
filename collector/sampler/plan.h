/* The events that a sampler wants opened. Each sampler is one function that fills in a plan. */
#pragma once

#include "collector/sampler/event_format.h"
#include "collector/sampler/pmu.h"
#include "collector/sampler/sampler.h"

enum {
    /* Two kinds of core with a leader, loads and stores; three for faults; and the clock. */
    PLAN_EVENT_LIMIT = 10,
    EVENT_NAME_LIMIT = 200,
};

typedef struct {
    char name[EVENT_NAME_LIMIT + 32];
    struct perf_event_attr attr;
    EventRole role;
    uint8_t operation; /* these three as in EventFormat */
    uint8_t level;
    bool has_latency;
    uint32_t latency_threshold_cycles;
    uint64_t optional_fields; /* bits of sample_type to do without if the kernel refuses them */
    bool optional;            /* the plan is of use without this event */
    bool leads_next;          /* the next event joins this one's group */
    bool has_own_cpus;
    IdSet cpus;
} PlannedEvent;

typedef struct {
    PlannedEvent events[PLAN_EVENT_LIMIT];
    size_t count;
    uint32_t frequency_hz;
    uint32_t highest_frequency_hz; /* that it may be raised to for short threads; 0 for never */
    bool whole_cpus;
    char dropped[256]; /* the optional events that the kernel refused */
} Plan;

typedef bool PlanFn(const PerfHost *host, const SamplerRequest *request, Plan *plan,
                    GError **error);

PlanFn plan_pebs, plan_ibs, plan_timer;

/* Adds an event of user space at the plan's frequency, with the fields that all records share. */
PlannedEvent *plan_add_event(Plan *plan, const char *name, EventRole role, const EventCode *code);

/* The same for hardware that reports an access, on the unit's CPUs. */
PlannedEvent *plan_add_access(Plan *plan, const char *name, EventRole role, const EventCode *code,
                              const Pmu *pmu);

void plan_add_page_faults(Plan *plan);

/* Adds a slow timer to a hardware plan. The hardware samples accesses, whose latencies overlap, so
 * only a timer can tell what share of the time goes to memory. */
void plan_add_clock(Plan *plan);

/* The period of an event of ROLE_TIMER or ROLE_CLOCK in a plan of that frequency. */
uint64_t planned_timer_period_ns(const PlannedEvent *event, uint32_t frequency_hz);

/* Sets the frequency of the plan and of its events. */
void plan_set_frequency(Plan *plan, uint32_t frequency_hz);

bool planned_event_covers(const PlannedEvent *event, unsigned cpu);

/* Whether its Samples count in rows, so that it is one of Sampling.events. */
bool planned_event_is_sampled(const PlannedEvent *event);

bool planned_event_is_timer(const PlannedEvent *event);
bool planned_event_is_fault(const PlannedEvent *event);

/* An EventFormat for each event, in order. */
GBytes *plan_layout(const Plan *plan);

/* Borrows the event's name. */
void planned_event_describe(const PlannedEvent *event, Np__SampledEvent *description);
