/* The verdict in sentences. */
#include <math.h>

#include "analysis/findings/verdict.h"
#include "base/format.h"

const char *share_kind_word(ShareKind kind)
{
    static const char *const words[] = {
        [SHARE_NO_COST] = "-",
        [SHARE_CACHED] = "cached",
        [SHARE_WAITING] = "waiting",
        [SHARE_UNKNOWN] = "unknown",
    };
    return words[kind];
}

const char *time_use_in_words(const Model *model, TimeUse use)
{
    static const char *const words[TIME_USE_COUNT] = {"memory",  "cache",       "compute",
                                                      "waiting", "page faults", "other kernel"};
    bool includes_cache = use == TIME_MEMORY && isnan(model->time.share[TIME_CACHE]);
    return includes_cache ? "memory or cache" : words[use];
}

const char *verdict_limit_in_words(const Model *model)
{
    switch (model->time.bound) {
    case BOUND_MEMORY:
        return "The run is memory-bound.";
    case BOUND_COMPUTE:
        return "The run is compute-bound.";
    case BOUND_WAITING:
        return "The run is limited by waiting: threads spin on barriers, locks or messages.";
    case BOUND_PAGE_FAULTS:
        return "The run is limited by page faults.";
    case BOUND_UNKNOWN:
        break;
    }
    if (!model->tells_cached)
        return "What limits the run is unknown.";
    for (TimeUse use = 0; use < TIME_OTHER_KERNEL; use++) {
        if (!(model->time.share[use] <= model->time.share[TIME_OTHER_KERNEL]))
            return "The samples are too few to tell what limits the run.";
    }
    return "The largest part is the kernel's, and the profile does not tell what for.";
}

char *verdict_describe_time(const Model *model)
{
    const double *share = model->time.share;
    if (isnan(share[TIME_MEMORY]))
        return g_strdup("Where the CPU time went is unknown: the profile has no timer samples.");
    g_autoptr(GString) known = g_string_new(NULL);
    for (TimeUse use = 0; use < TIME_USE_COUNT; use++) {
        if (!isnan(share[use]))
            phrase_add(known, ", ", "%s %s", format_percent(share[use]).text,
                       time_use_in_words(model, use));
    }
    return g_strdup_printf("CPU time: %s%s. %s", known->str,
                           isnan(share[TIME_OTHER_KERNEL]) ? "; the kernel's is unknown" : "",
                           verdict_limit_in_words(model));
}

static char *describe_share(const Verdict *verdict, const char *ending)
{
    return g_strdup_printf("%s of the memory cost %s remote%s",
                           format_percent(verdict->remote.value).text,
                           verdict->model->prediction ? "would be" : "is", ending);
}

static char *describe_one_node(const Model *model)
{
    if (model->prediction)
        return g_strdup("The predicted machine has one NUMA node, so no memory would be remote.");
    return g_strdup("This machine has one NUMA node, so no memory is remote. To predict a larger "
                    "machine, report with --emulate-nodes 2.");
}

char *verdict_describe_placement(const Verdict *verdict)
{
    const Model *model = verdict->model;
    const double *total = model->total.value;
    bool has_other_limit = model->time.bound != BOUND_UNKNOWN && model->time.bound != BOUND_MEMORY;
    switch (verdict->placement) {
    case PLACEMENT_TOO_FEW_SAMPLES:
        return g_strdup("There are too few samples to judge the placement.");
    case PLACEMENT_ONE_NODE:
        return describe_one_node(model);
    case PLACEMENT_UNKNOWN:
        return g_strdup_printf(
            "The placement cannot be judged: %s of the memory cost is on pages whose node is "
            "unknown.",
            format_percent(total[COUNTER_UNPLACED_MEMORY_COST] / total[COUNTER_MEMORY_COST]).text);
    case PLACEMENT_NO_TRAFFIC:
        return g_strdup(
            "Next to none of the time goes to memory, so the placement does not matter.");
    case PLACEMENT_MINOR:
        return g_strdup_printf(
            "The placement hardly matters: remote memory %s %s of the cost of all accesses.",
            model->prediction ? "would be" : "is",
            format_percent(counters_remote_share(&model->total).value).text);
    case PLACEMENT_GOOD:
        return describe_share(verdict, has_other_limit
                                           ? ", so placement is not what limits the run."
                                           : ": the memory is well placed.");
    case PLACEMENT_GOOD_IF_KNOWN:
        return describe_share(verdict, ", as far as its placement is known.");
    case PLACEMENT_REMOTE:
        break;
    }
    g_autofree char *blame =
        g_strdup_printf(", and %s of that is in %s.",
                        format_percent(verdict->worst_site_share).text, verdict->worst_site->label);
    return describe_share(verdict, blame);
}

char *verdict_describe_gain(const Verdict *verdict)
{
    if (verdict->placement != PLACEMENT_REMOTE || isnan(verdict->gain.share))
        return NULL;
    g_autofree char *gain = gain_describe(verdict->gain);
    return g_strdup_printf(
        "A perfect placement could win at most %s. That is no measurement, but a "
        "model that uses %s.",
        gain, gain_source_in_words(verdict->model));
}
