/* Plans Intel's precise load and store events, from libpfm and the kernel's aliases. */
#include <string.h>

#include "base/error.h"
#include "collector/sampler/plan.h"
#include "collector/sampler/x86/intel_events.h"

enum { DEFAULT_THRESHOLD_CYCLES = 30, LEAST_THRESHOLD_CYCLES = 3, MOST_THRESHOLD_CYCLES = 65535 };

typedef struct {
    const char *alias;
    const char *libpfm_names[4]; /* the first that libpfm knows counts */
} EventNames;

static const EventNames load_names = {
    "mem-loads",
    {"MEM_TRANS_RETIRED:LOAD_LATENCY", "MEM_TRANS_RETIRED:LATENCY_ABOVE_THRESHOLD",
     "MEM_UOPS_RETIRED:L2_MISS_LOADS"},
};

static const EventNames store_names = {
    "mem-stores",
    {"MEM_TRANS_RETIRED:PRECISE_STORE", "MEM_INST_RETIRED:ALL_STORES",
     "MEM_UOPS_RETIRED:ALL_STORES"},
};

typedef struct {
    const char *name;
    EventCode code;
} FoundEvent;

static bool find_in_libpfm(const Pmu *pmu, const EventNames *names, FoundEvent *found)
{
    /* libpfm answers for one kind of core, and does not say which. */
    if (pmu->has_own_cpus)
        return false;
    for (const char *const *name = names->libpfm_names; *name; name++) {
        if (!pmu->host->encode(pmu->host, *name, &found->code)) {
            found->name = *name;
            return true;
        }
    }
    return false;
}

static bool find_event(const Pmu *pmu, const EventNames *names, FoundEvent *found)
{
    bool in_libpfm = find_in_libpfm(pmu, names, found);
    EventCode alias;
    if (!pmu_alias(pmu, names->alias, &alias))
        return in_libpfm;
    if (!in_libpfm || found->code.config[0] != alias.config[0])
        *found = (FoundEvent){names->alias, alias};
    return true;
}

static PlannedEvent *add_precise(Plan *plan, const Pmu *pmu, const FoundEvent *found,
                                 EventRole role)
{
    g_autofree char *name =
        pmu->has_own_cpus ? g_strconcat(pmu->name, "/", found->name, NULL) : g_strdup(found->name);
    PlannedEvent *event = plan_add_access(plan, name, role, &found->code, pmu);
    event->attr.precise_ip = 2;
    return event;
}

/* A threshold of 0 keeps the code's own. */
static PlannedEvent *add_event(Plan *plan, const Pmu *pmu, const FoundEvent *found,
                               uint32_t threshold_cycles)
{
    FoundEvent auxiliary = {"mem-loads-aux"};
    bool has_auxiliary = pmu_alias(pmu, auxiliary.name, &auxiliary.code);
    IntelEventMeaning meaning = intel_event_meaning(found->code.config[0]);
    EventCode loads, old_stores;
    /* Later cores reuse the code of this event for stores with a latency. */
    if (meaning.operation == OPERATION_STORE &&
        !pmu->host->encode(pmu->host, "MEM_TRANS_RETIRED:PRECISE_STORE", &old_stores))
        meaning.has_latency = false;
    /* The kernel's word counts for a core whose codes are new to us. */
    if (pmu_alias(pmu, load_names.alias, &loads) && loads.config[0] == found->code.config[0])
        meaning = (IntelEventMeaning){OPERATION_LOAD, .has_latency = true,
                                      .takes_threshold = loads.config[1] != 0};

    if (has_auxiliary && meaning.takes_threshold)
        add_precise(plan, pmu, &auxiliary, ROLE_IGNORED)->leads_next = true;
    PlannedEvent *event = add_precise(plan, pmu, found, ROLE_PEBS);
    event->operation = meaning.operation;
    event->level = meaning.level;
    event->has_latency = meaning.has_latency;
    if (meaning.takes_threshold) {
        if (threshold_cycles || !event->attr.config1)
            event->attr.config1 = threshold_cycles ? threshold_cycles : DEFAULT_THRESHOLD_CYCLES;
        event->latency_threshold_cycles = (uint32_t)event->attr.config1;
    }
    return event;
}

static void add_default_events(Plan *plan, const Pmu *pmu, uint32_t threshold_cycles)
{
    FoundEvent found;
    if (!find_event(pmu, &load_names, &found))
        return;
    const PlannedEvent *loads = add_event(
        plan, pmu, &found, threshold_cycles ? threshold_cycles : DEFAULT_THRESHOLD_CYCLES);
    /* Without load latency there are no precise stores either, though libpfm would encode them. */
    if (!loads->has_latency || !find_event(pmu, &store_names, &found))
        return;
    PlannedEvent *stores = add_event(plan, pmu, &found, 0);
    stores->operation = OPERATION_STORE;
    stores->optional = true;
}

static bool is_plain_name(const char *name)
{
    size_t length = strlen(name);
    return length <= EVENT_NAME_LIMIT && g_ascii_isalnum(name[0]) &&
           strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.:=") == length;
}

static bool add_named_event(Plan *plan, const Pmu *pmu, const SamplerRequest *request,
                            GError **error)
{
    FoundEvent found = {request->event};
    uint32_t threshold_cycles = request->latency_threshold_cycles;
    if (!pmu_alias(pmu, found.name, &found.code)) {
        const char *complaint = pmu->host->encode(pmu->host, found.name, &found.code);
        if (complaint)
            return error_set(error, ERROR_NOT_FOUND,
                             "libpfm cannot encode the event '%s' for this CPU: %s.\n"
                             "  Give a name such as MEM_INST_RETIRED:ALL_LOADS, or a raw code "
                             "such as r81d0.",
                             found.name, complaint);
        if (found.code.type != pmu->type)
            return true;
    }
    PlannedEvent *event = add_event(plan, pmu, &found, threshold_cycles);
    g_autofree char *upper = g_ascii_strup(found.name, -1);
    if (event->operation == OPERATION_NONE && strstr(upper, "STORE"))
        event->operation = OPERATION_STORE;
    else if (event->operation == OPERATION_NONE && strstr(upper, "LOAD"))
        event->operation = OPERATION_LOAD;
    return true;
}

static bool check_request(const SamplerRequest *request, GError **error)
{
    uint32_t threshold = request->latency_threshold_cycles;
    if (request->l3_misses_only)
        return error_set(error, ERROR_USAGE,
                         "only AMD's IBS can keep L3 misses alone.\n"
                         "  With PEBS, raise the latency threshold:  --ldlat 150");
    if (threshold && (threshold < LEAST_THRESHOLD_CYCLES || threshold > MOST_THRESHOLD_CYCLES))
        return error_set(error, ERROR_USAGE, "--ldlat is %u, and PEBS takes %d to %d cycles.",
                         threshold, LEAST_THRESHOLD_CYCLES, MOST_THRESHOLD_CYCLES);
    if (request->event && !is_plain_name(request->event))
        return error_set(
            error, ERROR_USAGE,
            "--event takes one name of up to %d letters, digits and _-.:=", EVENT_NAME_LIMIT);
    return true;
}

static bool check_outcome(const SamplerRequest *request, const Plan *plan, GError **error)
{
    if (plan->count == 0 && request->event)
        return error_set(error, ERROR_USAGE, "'%s' is not an event of the CPU's cores.",
                         request->event);
    if (plan->count == 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "neither the kernel nor libpfm knows a PEBS load event for this CPU.");
    bool has_threshold = false;
    for (size_t i = 0; i < plan->count; i++)
        has_threshold |= plan->events[i].latency_threshold_cycles != 0;
    if (request->latency_threshold_cycles && !has_threshold)
        return error_set(error, ERROR_USAGE,
                         "the event %s has no latency threshold.\n  Leave out --ldlat.",
                         plan->events[0].name);
    return true;
}

static size_t find_cores(const PerfHost *host, Pmu cores[2])
{
    if (pmu_find(host, "cpu", &cores[0]))
        return 1;
    size_t count = pmu_find(host, "cpu_core", &cores[0]);
    return count + pmu_find(host, "cpu_atom", &cores[count]);
}

bool plan_pebs(const PerfHost *host, const SamplerRequest *request, Plan *plan, GError **error)
{
    Pmu cores[2], ibs;
    size_t count = find_cores(host, cores);
    if (count == 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "the kernel offers no hardware counters, as in most virtual machines.");
    if (pmu_find(host, "ibs_op", &ibs))
        return error_set(error, ERROR_UNSUPPORTED, "this is an AMD CPU, which has IBS instead.");
    if (!check_request(request, error))
        return false;

    g_autoptr(GError) unknown_name = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!request->event)
            add_default_events(plan, &cores[i], request->latency_threshold_cycles);
        else
            add_named_event(plan, &cores[i], request, unknown_name ? NULL : &unknown_name);
    }
    if (plan->count == 0 && unknown_name) {
        g_propagate_error(error, g_steal_pointer(&unknown_name));
        return false;
    }
    return check_outcome(request, plan, error);
}
