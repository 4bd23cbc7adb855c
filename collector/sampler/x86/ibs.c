/* Plans AMD's instruction-based sampling: one event, which tags any micro-op. */
#include "base/error.h"
#include "collector/sampler/plan.h"
#include "proto/records.h"

enum { LEAST_THRESHOLD_CYCLES = 128, MOST_THRESHOLD_CYCLES = 2048 };

static bool set_filters(const Pmu *pmu, const SamplerRequest *request, EventCode *code,
                        GError **error)
{
    uint32_t threshold = request->latency_threshold_cycles;
    if (request->event)
        return error_set(error, ERROR_USAGE,
                         "IBS has no events to choose from.\n  Leave out --event.");
    if (request->l3_misses_only && !pmu_set_field(pmu, "l3missonly", 1, code))
        return error_set(error, ERROR_USAGE,
                         "keeping L3 misses alone needs Zen 4 and Linux 5.19, or later ones.\n"
                         "  Leave out --l3-misses-only.");
    if (threshold && (threshold < LEAST_THRESHOLD_CYCLES || threshold > MOST_THRESHOLD_CYCLES))
        return error_set(error, ERROR_USAGE, "--ldlat is %u, and IBS takes %d to %d cycles.",
                         threshold, LEAST_THRESHOLD_CYCLES, MOST_THRESHOLD_CYCLES);
    if (threshold && !pmu_set_field(pmu, "ldlat", threshold, code))
        return error_set(error, ERROR_USAGE,
                         "a latency threshold for IBS needs Zen 5 and Linux 6.15, or later ones.\n"
                         "  Leave out --ldlat.");
    return true;
}

bool plan_ibs(const PerfHost *host, const SamplerRequest *request, Plan *plan, GError **error)
{
    Pmu pmu;
    if (!pmu_find(host, "ibs_op", &pmu))
        return error_set(error, ERROR_UNSUPPORTED,
                         "the kernel offers no ibs_op unit, which only AMD CPUs have, and seldom "
                         "in a virtual machine.");
    EventCode code = {.type = pmu.type};
    if (!set_filters(&pmu, request, &code, error))
        return false;
    /* Counting micro-ops, not cycles, gives every access the same chance. */
    pmu_set_field(&pmu, "cnt_ctl", 1, &code);
    bool filters_mode = pmu_set_field(&pmu, "swfilt", 1, &code);

    const char *name = request->l3_misses_only ? "ibs_op/l3missonly" : "ibs_op";
    PlannedEvent *event = plan_add_access(plan, name, ROLE_IBS, &code, &pmu);
    event->attr.exclude_kernel = filters_mode;
    /* Older kernels accept the decoded fields and leave them empty, so there is no telling. */
    event->attr.sample_type |= PERF_SAMPLE_RAW;
    event->has_latency = true;
    event->latency_threshold_cycles = request->latency_threshold_cycles;
    if (request->latency_threshold_cycles)
        event->operation = OPERATION_LOAD;
    return true;
}
