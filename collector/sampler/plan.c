#include "collector/sampler/plan.h"

#include <time.h>

#include "base/clock.h"
#include "base/error.h"
#include "collector/sampler/timer/access_finder.h"
#include "collector/sampler/x86/ibs_registers.h"

enum {
    FAULTS_PER_STACK = 31, /* a prime, so that a loop over several arrays is seen at each */
    FAULT_STACK_BYTES = 2048,
};

enum { CLOCK_SLOWER_BY = 8 };

uint64_t planned_timer_period_ns(const PlannedEvent *event, uint32_t frequency_hz)
{
    return NS_PER_S / frequency_hz * (event->role == ROLE_CLOCK ? CLOCK_SLOWER_BY : 1);
}

static void apply_frequency(PlannedEvent *event, uint32_t frequency_hz)
{
    if (planned_event_is_fault(event))
        event->attr.sample_period = event->role == ROLE_FAULT_STACK ? FAULTS_PER_STACK : 1;
    else if (planned_event_is_timer(event))
        event->attr.sample_period = planned_timer_period_ns(event, frequency_hz);
    else {
        event->attr.freq = 1;
        event->attr.sample_freq = frequency_hz;
    }
}

void plan_set_frequency(Plan *plan, uint32_t frequency_hz)
{
    plan->frequency_hz = frequency_hz;
    for (size_t i = 0; i < plan->count; i++)
        apply_frequency(&plan->events[i], frequency_hz);
}

PlannedEvent *plan_add_event(Plan *plan, const char *name, EventRole role, const EventCode *code)
{
    g_assert(plan->count < PLAN_EVENT_LIMIT);
    PlannedEvent *event = &plan->events[plan->count++];
    *event = (PlannedEvent){.role = role};
    g_strlcpy(event->name, name, sizeof event->name);
    event->attr = (struct perf_event_attr){
        .size = sizeof event->attr,
        .type = code->type,
        .config = code->config[0],
        .config1 = code->config[1],
        .config2 = code->config[2],
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .read_format =
            PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST,
        .exclude_kernel = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    apply_frequency(event, plan->frequency_hz);
    return event;
}

PlannedEvent *plan_add_access(Plan *plan, const char *name, EventRole role, const EventCode *code,
                              const Pmu *pmu)
{
    PlannedEvent *event = plan_add_event(plan, name, role, code);
    event->optional_fields = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE;
    event->attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_DATA_SRC |
                               PERF_SAMPLE_WEIGHT | event->optional_fields;
    event->has_own_cpus = pmu->has_own_cpus;
    event->cpus = pmu->cpus;
    return event;
}

static PlannedEvent *add_timer(Plan *plan, EventRole role)
{
    EventCode code = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}};
    PlannedEvent *event = plan_add_event(plan, "cpu-clock", role, &code);
    event->attr.sample_type |= PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER;
    event->attr.sample_regs_user = ACCESS_REGISTER_MASK;
    return event;
}

void plan_add_clock(Plan *plan)
{
    add_timer(plan, ROLE_CLOCK)->optional = true;
}

bool plan_timer(const PerfHost *host G_GNUC_UNUSED, const SamplerRequest *request, Plan *plan,
                GError **error)
{
    if (request->event || request->latency_threshold_cycles || request->l3_misses_only)
        return error_set(error, ERROR_USAGE,
                         "the timer sampler has no events, latencies or cache levels to choose.\n"
                         "  Leave out those options, or use --sampler pebs or --sampler ibs.");
    add_timer(plan, ROLE_TIMER);
    return true;
}

static void add_fault(Plan *plan, const char *name, EventRole role, uint64_t config)
{
    PlannedEvent *event =
        plan_add_event(plan, name, role, &(EventCode){PERF_TYPE_SOFTWARE, {config}});
    event->attr.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE;
    event->optional_fields = PERF_SAMPLE_DATA_PAGE_SIZE;
}

void plan_add_page_faults(Plan *plan)
{
    /* The kernel serves the events of a fault last to first, so a stack is timed after its touch.
     */
    EventCode code = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS_MIN}};
    struct perf_event_attr *stacks =
        &plan_add_event(plan, "fault-stacks", ROLE_FAULT_STACK, &code)->attr;
    stacks->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    stacks->sample_regs_user = ACCESS_REGISTER_MASK;
    stacks->sample_stack_user = FAULT_STACK_BYTES;
    add_fault(plan, "page-faults", ROLE_FAULT_BEGIN, PERF_COUNT_SW_PAGE_FAULTS);
    add_fault(plan, "minor-faults", ROLE_FAULT_END, PERF_COUNT_SW_PAGE_FAULTS_MIN);
}

bool planned_event_covers(const PlannedEvent *event, unsigned cpu)
{
    return !event->has_own_cpus || id_set_has(&event->cpus, cpu);
}

bool planned_event_is_sampled(const PlannedEvent *event)
{
    return event->role == ROLE_TIMER || event->role == ROLE_PEBS || event->role == ROLE_IBS;
}

bool planned_event_is_timer(const PlannedEvent *event)
{
    return event->role == ROLE_TIMER || event->role == ROLE_CLOCK;
}

bool planned_event_is_fault(const PlannedEvent *event)
{
    return event->role == ROLE_FAULT_BEGIN || event->role == ROLE_FAULT_END ||
           event->role == ROLE_FAULT_STACK;
}

GBytes *plan_layout(const Plan *plan)
{
    EventFormat *formats = g_new0(EventFormat, plan->count);
    uint8_t sampled = 0;
    for (size_t i = 0; i < plan->count; i++) {
        const PlannedEvent *event = &plan->events[i];
        formats[i].sample_type = event->attr.sample_type;
        formats[i].sample_regs_user = event->attr.sample_regs_user;
        formats[i].sample_id_all = true;
        formats[i].role = event->role;
        formats[i].event = planned_event_is_sampled(event) ? sampled++ : 0;
        formats[i].operation = event->operation;
        formats[i].level = event->level;
        formats[i].has_latency = event->has_latency;
    }
    return g_bytes_new_take(formats, plan->count * sizeof *formats);
}

void planned_event_describe(const PlannedEvent *event, Np__SampledEvent *description)
{
    np__sampled_event__init(description);
    description->name = (char *)event->name;
    description->loads = event->operation != OPERATION_STORE;
    description->stores = event->operation != OPERATION_LOAD;
    description->load_latency = event->has_latency && description->loads;
    description->store_latency = event->has_latency && event->operation == OPERATION_STORE;
    description->latency_threshold_cycles = event->latency_threshold_cycles;
    description->precision = event->attr.precise_ip;
    description->hit_latency_cycles = event->role == ROLE_IBS ? IBS_L1_HIT_CYCLES : 0;
}
