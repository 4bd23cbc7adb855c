#include "collector/sampler/sampler.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "collector/sampler/event_set.h"
#include "collector/sampler/trial.h"
#include "proto/samplers.h"

enum { HIGHEST_FREQUENCY_HZ = 100000 }; /* the kernel's timers go no faster */

/* On more CPUs the default rate falls, so that one worker keeps up with all of them. */
enum { CPUS_AT_FULL_RATE = 128 };

/* What each row of sampler_kinds opens. */
static PlanFn *const planners[] = {
    [NP__SAMPLING__SAMPLER__TIMER] = plan_timer,
    [NP__SAMPLING__SAMPLER__PEBS] = plan_pebs,
    [NP__SAMPLING__SAMPLER__IBS] = plan_ibs,
};

struct Sampler {
    EventSet *set;
    Np__Sampling description;
    Np__SampledEvent events[PLAN_EVENT_LIMIT];
    Np__SampledEvent *event_list[PLAN_EVENT_LIMIT];
};

static uint32_t highest_frequency(const PerfHost *host)
{
    long limit = perf_host_read_number(host, "/proc/sys/kernel/perf_event_max_sample_rate",
                                       HIGHEST_FREQUENCY_HZ);
    return CLAMP(limit, 1, HIGHEST_FREQUENCY_HZ);
}

static uint32_t default_frequency(const PerfHost *host, const SamplerKind *kind,
                                  const SamplerScope *scope)
{
    g_autofree char *text = host->read_text(host, "/sys/devices/system/cpu/online");
    IdSet online;
    id_set_parse(text, &online);
    unsigned cpus = MAX(id_set_count(scope->cpus ? scope->cpus : &online), CPUS_AT_FULL_RATE);
    return MIN(kind->default_frequency_hz * CPUS_AT_FULL_RATE / cpus, highest_frequency(host));
}

static bool check_frequency(const PerfHost *host, uint32_t frequency_hz, GError **error)
{
    if (frequency_hz > HIGHEST_FREQUENCY_HZ)
        return error_set(error, ERROR_LIMIT, "cannot sample at %u Hz: the most is %d.",
                         frequency_hz, HIGHEST_FREQUENCY_HZ);
    uint32_t limit = highest_frequency(host);
    if (frequency_hz > limit)
        return error_set(error, ERROR_LIMIT,
                         "cannot sample at %u Hz: kernel.perf_event_max_sample_rate is %u.\n"
                         "  Ask for less:  -F %u\n"
                         "  or raise it:   sudo sysctl kernel.perf_event_max_sample_rate=%u",
                         frequency_hz, limit, limit, frequency_hz);
    return true;
}

static Plan *make_plan(const PerfHost *host, const SamplerKind *kind, const SamplerRequest *request,
                       GError **error)
{
    g_autofree Plan *plan = g_new0(Plan, 1);
    plan->frequency_hz = request->frequency_hz;
    return planners[kind->id](host, request, plan, error) ? g_steal_pointer(&plan) : NULL;
}

/* With the default events and rate: a filter or a low rate could starve the trial. */
static bool passes_trial(const PerfHost *host, const SamplerKind *kind, const SamplerScope *scope,
                         GError **error)
{
    SamplerRequest usual = {.frequency_hz =
                                MIN(kind->default_frequency_hz, highest_frequency(host))};
    g_autofree Plan *plan = make_plan(host, kind, &usual, error);
    return plan && sampler_trial_run(host, plan, scope, error);
}

static EventSet *open_kind(const PerfHost *host, const SamplerKind *kind,
                           const SamplerRequest *request, const SamplerScope *scope, GError **error)
{
    SamplerRequest with_rate = *request;
    if (with_rate.frequency_hz == 0)
        with_rate.frequency_hz = default_frequency(host, kind, scope);
    g_autofree Plan *plan = make_plan(host, kind, &with_rate, error);
    if (!plan || (kind->is_hardware && !request->event && !passes_trial(host, kind, scope, error)))
        return NULL;
    if (request->clock && kind->is_hardware)
        plan_add_clock(plan);
    if (request->page_faults)
        plan_add_page_faults(plan);
    /* It takes a timer to tell how long threads run. */
    if (request->clock || !kind->is_hardware)
        plan->highest_frequency_hz = highest_frequency(host);
    return event_set_open(host, plan, scope, error);
}

/* Takes the reason, and adds what the kernel made us do without. */
static Sampler *sampler_new(const SamplerKind *kind, EventSet *set, GString *reason)
{
    Sampler *sampler = g_new0(Sampler, 1);
    Np__Sampling *description = &sampler->description;
    sampler->set = set;
    np__sampling__init(description);
    description->sampler = kind->id;
    description->frequency_hz = set->plan.frequency_hz;
    description->events = sampler->event_list;

    bool imprecise = false;
    for (size_t i = 0; i < set->plan.count; i++) {
        const PlannedEvent *event = &set->plan.events[i];
        if (!planned_event_is_sampled(event))
            continue;
        Np__SampledEvent *described = &sampler->events[description->n_events];
        planned_event_describe(event, described);
        description->events[description->n_events++] = described;
        imprecise |= event->attr.precise_ip == 1;
    }
    if (*set->plan.dropped)
        g_string_append_printf(reason, "; the kernel refused %s", set->plan.dropped);
    if (imprecise)
        g_string_append(reason, "; at lowered precision, so an access site may be a line off");
    description->reason = g_string_free(reason, false);
    return sampler;
}

static const SamplerKind *find_kind(Np__Sampling__Sampler id, GError **error)
{
    const SamplerKind *kind = sampler_kind_of(id);
    if (!kind)
        error_set(error, ERROR_UNSUPPORTED, "this version of numaprofd has no sampler number %d.",
                  id);
    return kind;
}

static Sampler *open_named(const PerfHost *host, const SamplerKind *kind,
                           const SamplerRequest *request, const SamplerScope *scope, GError **error)
{
    g_autoptr(GError) cause = NULL;
    EventSet *set = open_kind(host, kind, request, scope, &cause);
    if (set)
        return sampler_new(kind, set, g_string_new("asked for"));
    if (kind->is_hardware && cause->code == ERROR_UNSUPPORTED)
        error_set(error, cause->code,
                  "cannot use %s: %s\n  Sample without hardware support:  --sampler timer",
                  kind->title, cause->message);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

/* The hardware sampler that this machine could have. */
static const SamplerKind *likely_hardware(const PerfHost *host)
{
    Pmu pmu;
    bool amd = pmu_find(host, "ibs_op", &pmu);
    return find_kind(amd ? NP__SAMPLING__SAMPLER__IBS : NP__SAMPLING__SAMPLER__PEBS, NULL);
}

static Sampler *open_best(const PerfHost *host, const SamplerRequest *request,
                          const SamplerScope *scope, GError **error)
{
    const SamplerKind *kind = likely_hardware(host);
    /* The timer would ignore these without a word. */
    if (request->event || request->latency_threshold_cycles || request->l3_misses_only)
        return open_named(host, kind, request, scope, error);

    g_autoptr(GError) cause = NULL;
    EventSet *set = open_kind(host, kind, request, scope, &cause);
    if (set)
        return sampler_new(kind, set, g_string_new("a trial gave the right addresses"));

    kind = find_kind(NP__SAMPLING__SAMPLER__TIMER, NULL);
    set = open_kind(host, kind, request, scope, error);
    if (!set)
        return NULL;
    GString *reason = g_string_new("no PEBS or IBS: ");
    g_string_append_len(reason, cause->message, (gssize)strcspn(cause->message, "\n"));
    if (g_str_has_suffix(reason->str, "."))
        g_string_truncate(reason, reason->len - 1);
    return sampler_new(kind, set, reason);
}

Sampler *sampler_open_on(const PerfHost *host, const SamplerRequest *request,
                         const SamplerScope *scope, GError **error)
{
    SamplerRequest cleaned = *request;
    if (cleaned.event && !*cleaned.event)
        cleaned.event = NULL;
    if (!check_frequency(host, cleaned.frequency_hz, error))
        return NULL;
    if (cleaned.sampler == NP__SAMPLING__SAMPLER__AUTO)
        return open_best(host, &cleaned, scope, error);
    const SamplerKind *kind = find_kind(cleaned.sampler, error);
    return kind ? open_named(host, kind, &cleaned, scope, error) : NULL;
}

Sampler *sampler_open(const SamplerRequest *request, const SamplerScope *scope, GError **error)
{
    return sampler_open_on(perf_host_native(), request, scope, error);
}

static char *describe_capabilities(const Plan *plan)
{
    GString *text = g_string_new(NULL);
    uint64_t fields = 0;
    for (const PlannedEvent *event = plan->events; event < plan->events + plan->count; event++) {
        if (!planned_event_is_sampled(event))
            continue;
        g_string_append_printf(text, "%s%s%s", text->len ? ", " : "", event->name,
                               event->has_latency ? " with latency" : "");
        fields |= event->attr.sample_type;
    }
    if (fields & PERF_SAMPLE_REGS_USER)
        g_string_append(text, "; addresses from registers, no cache level or latency");
    if (fields & PERF_SAMPLE_PHYS_ADDR)
        g_string_append(text, "; physical addresses");
    if (fields & PERF_SAMPLE_DATA_PAGE_SIZE)
        g_string_append(text, "; page sizes");
    if (plan->whole_cpus)
        g_string_append(text, "; on whole CPUs only");
    if (*plan->dropped)
        g_string_append_printf(text, "; the kernel refuses %s", plan->dropped);
    return g_string_free(text, false);
}

bool sampler_check(const PerfHost *host, Np__Sampling__Sampler kind, char **detail)
{
    g_autoptr(GError) error = NULL;
    pid_t self = getpid();
    const SamplerKind *found = find_kind(kind, &error);
    g_autoptr(EventSet) set =
        found ? open_kind(host, found, &(SamplerRequest){0}, &(SamplerScope){&self, 1}, &error)
              : NULL;
    *detail = set ? describe_capabilities(&set->plan) : g_strdup(error->message);
    return set != NULL;
}

bool sampler_watches_whole_cpus(const Sampler *sampler)
{
    return sampler->set->plan.whole_cpus;
}

const Np__Sampling *sampler_describe(const Sampler *sampler)
{
    return &sampler->description;
}

GBytes *sampler_layout(const Sampler *sampler)
{
    return plan_layout(&sampler->set->plan);
}

int sampler_fd(const Sampler *sampler)
{
    return sampler->set->epoll_fd;
}

void sampler_drain(Sampler *sampler, RawRecordFn deliver, void *context)
{
    event_set_drain(sampler->set, deliver, context);
}

bool sampler_set_frequency(Sampler *sampler, uint32_t frequency_hz, GError **error)
{
    if (!sampler->set->plan.whole_cpus)
        return error_set(error, ERROR_UNSUPPORTED,
                         "the rate of events that follow threads cannot change.");
    if (frequency_hz == sampler->description.frequency_hz)
        return true;
    if (!check_frequency(sampler->set->host, frequency_hz, error) ||
        !event_set_change_frequency(sampler->set, frequency_hz, error))
        return false;
    sampler->description.frequency_hz = frequency_hz;
    return true;
}

void sampler_free(Sampler *sampler)
{
    if (!sampler)
        return;
    event_set_free(sampler->set);
    g_free(sampler->description.reason);
    g_free(sampler);
}
