#include "collector/sampler/plan_fit.h"

#include <errno.h>
#include <string.h>

#include "collector/sampler/open_error.h"

/* One event, or a leader and its follower, tried on one CPU. */
typedef struct {
    const PerfHost *host;
    PlannedEvent *events;
    size_t count;
    pid_t pid;
    int cpu;
} Attempt;

typedef struct {
    uint64_t fields;
    uint64_t read_format;
    unsigned precision;
} EventFeatures;

/* Tries to open the events with these features, which stay set in them. Returns 0 or -errno. */
static int try_features(const Attempt *attempt, EventFeatures features)
{
    int fds[2];
    size_t opened = 0;
    int status = 0;
    for (size_t i = 0; i < attempt->count; i++) {
        PlannedEvent *event = &attempt->events[i];
        event->attr.sample_type &= ~event->optional_fields;
        event->attr.sample_type |= event->optional_fields & features.fields;
        event->attr.read_format = features.read_format;
        event->attr.precise_ip = features.precision;
    }
    while (opened < attempt->count && status >= 0) {
        struct perf_event_attr attr = attempt->events[opened].attr;
        attr.disabled = opened == 0;
        attr.inherit = attempt->pid == 0;
        status = attempt->host->open(attempt->host, &attr, attempt->pid, attempt->cpu,
                                     opened ? fds[0] : -1);
        if (status >= 0)
            fds[opened++] = status;
    }
    while (opened)
        attempt->host->close(attempt->host, fds[--opened]);
    return MIN(status, 0);
}

/* An errno does not say which feature was refused, so start with none and add one at a time. */
static int fit_group(const Attempt *attempt)
{
    const PlannedEvent *first = attempt->events;
    EventFeatures all = {first->optional_fields, first->attr.read_format, first->attr.precise_ip};
    if (try_features(attempt, all) == 0)
        return 0;

    EventFeatures granted = {0, all.read_format & ~PERF_FORMAT_LOST, all.precision};
    int status = try_features(attempt, granted);
    /* At precision 0 there is no PEBS, and so no address. */
    while (status < 0 && granted.precision > 1) {
        granted.precision--;
        status = try_features(attempt, granted);
    }
    if (status < 0) {
        try_features(attempt, all); /* the caller may try again in another way */
        return status;
    }

    EventFeatures more = granted;
    more.read_format = all.read_format;
    if (try_features(attempt, more) == 0)
        granted = more;
    for (uint64_t left = all.fields; left; left &= left - 1) {
        more = granted;
        more.fields |= left & -left;
        if (try_features(attempt, more) == 0)
            granted = more;
    }
    return try_features(attempt, granted);
}

static int first_cpu(const PlannedEvent *event, const IdSet *online)
{
    for (int cpu = 0; cpu < ID_SET_LIMIT; cpu++) {
        if (id_set_has(online, cpu) && planned_event_covers(event, cpu))
            return cpu;
    }
    return -1;
}

static void remove_events(Plan *plan, size_t index, size_t count)
{
    plan->count -= count;
    memmove(&plan->events[index], &plan->events[index + count],
            (plan->count - index) * sizeof plan->events[0]);
}

static int fit_or_widen(Plan *plan, Attempt *attempt)
{
    int status = fit_group(attempt);
    /* Before Linux 6.2 IBS cannot follow a thread. Lacking the right to one, we cannot tell. */
    if (status < 0 && status != -EACCES && attempt->events->role == ROLE_IBS && !plan->whole_cpus) {
        plan->whole_cpus = true;
        attempt->pid = -1;
        status = fit_group(attempt);
    }
    return status;
}

bool plan_fit(Plan *plan, const PerfHost *host, const IdSet *online, GError **error)
{
    for (size_t i = 0; i < plan->count;) {
        PlannedEvent *first = &plan->events[i];
        Attempt attempt = {host, first, first->leads_next ? 2 : 1, plan->whole_cpus ? -1 : 0,
                           first_cpu(first, online)};
        const PlannedEvent *last = first + attempt.count - 1;
        if (attempt.cpu < 0) { /* a kind of core that is switched off */
            remove_events(plan, i, attempt.count);
            continue;
        }
        int status = fit_or_widen(plan, &attempt);
        if (status == 0) {
            i += attempt.count;
            continue;
        }
        if (!last->optional)
            return open_error_set(error, host, last, attempt.pid, -status);
        if (*plan->dropped)
            g_strlcat(plan->dropped, ", ", sizeof plan->dropped);
        g_strlcat(plan->dropped, last->name, sizeof plan->dropped);
        remove_events(plan, i, attempt.count);
    }
    return true;
}
