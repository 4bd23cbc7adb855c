#include "analysis/findings/verdict.h"

#include "base/format.h"

/* Shares of the cost at which the verdict changes. */
#define LITTLE_REMOTE 0.05
#define MUCH_UNPLACED 0.1
#define MOSTLY_UNPLACED 0.5

double counters_unplaced_share(const Counters *counters)
{
    double cost = counters->value[COUNTER_COST];
    return cost > 0 ? counters->value[COUNTER_UNPLACED_MEMORY_COST] / cost : 0;
}

bool counters_are_mostly_unplaced(const Counters *counters)
{
    const double *value = counters->value;
    return value[COUNTER_UNPLACED_MEMORY_COST] > MOSTLY_UNPLACED * value[COUNTER_MEMORY_COST] &&
           counters_unplaced_share(counters) >= LITTLE_REMOTE;
}

Obstacle counters_obstacle(const Counters *counters)
{
    if (counters_remote_share(counters).effective_samples < ENOUGH_SAMPLES)
        return OBSTACLE_TOO_FEW_SAMPLES;
    return counters_are_mostly_unplaced(counters) ? OBSTACLE_UNPLACED : OBSTACLE_NONE;
}

static PlacementVerdict judge_placement(const Model *model, const Verdict *verdict)
{
    Obstacle obstacle = counters_obstacle(&model->total);
    if (obstacle == OBSTACLE_TOO_FEW_SAMPLES)
        return PLACEMENT_TOO_FEW_SAMPLES;
    if (model->topology->n_nodes == 1)
        return PLACEMENT_ONE_NODE;
    if (obstacle == OBSTACLE_UNPLACED)
        return PLACEMENT_UNKNOWN;
    if (verdict->remote.value >= LITTLE_REMOTE)
        return PLACEMENT_REMOTE;
    return verdict->unplaced_share < MUCH_UNPLACED ? PLACEMENT_GOOD : PLACEMENT_GOOD_IF_KNOWN;
}

static double remote_cost(const ModelSite *site)
{
    return site->counters.value[COUNTER_REMOTE_COST];
}

Verdict verdict_of(const Model *model)
{
    Verdict verdict = {
        .is_prediction = model->prediction != NULL,
        .remote = counters_remote_share(&model->total),
        .unplaced_share = counters_unplaced_share(&model->total),
    };
    verdict.placement = judge_placement(model, &verdict);
    if (verdict.placement != PLACEMENT_REMOTE)
        return verdict;
    verdict.worst_site = &model->sites.at[0];
    for (size_t i = 1; i < model->sites.count; i++) {
        if (remote_cost(&model->sites.at[i]) > remote_cost(verdict.worst_site))
            verdict.worst_site = &model->sites.at[i];
    }
    verdict.worst_site_share =
        remote_cost(verdict.worst_site) / model->total.value[COUNTER_REMOTE_COST];
    return verdict;
}

bool verdict_is_judged(const Verdict *verdict)
{
    return verdict->placement >= PLACEMENT_GOOD;
}

const char *placement_verdict_name(PlacementVerdict placement)
{
    static const char *const names[] = {
        [PLACEMENT_TOO_FEW_SAMPLES] = "too-few-samples",
        [PLACEMENT_ONE_NODE] = "one-node",
        [PLACEMENT_UNKNOWN] = "unknown",
        [PLACEMENT_GOOD] = "good",
        [PLACEMENT_GOOD_IF_KNOWN] = "good-if-known",
        [PLACEMENT_REMOTE] = "remote",
    };
    return names[placement];
}

static char *describe_share(const Verdict *verdict, const char *ending)
{
    return g_strdup_printf("%s of the memory cost %s remote%s",
                           format_percent(verdict->remote.value).text,
                           verdict->is_prediction ? "would be" : "is", ending);
}

char *verdict_describe(const Verdict *verdict)
{
    switch (verdict->placement) {
    case PLACEMENT_TOO_FEW_SAMPLES:
        return g_strdup("There are too few samples to judge the placement.");
    case PLACEMENT_ONE_NODE:
        return g_strdup("This machine has one NUMA node, so no memory is remote. To predict a "
                        "larger machine, report with --emulate-nodes 2.");
    case PLACEMENT_UNKNOWN:
        return g_strdup_printf("The placement cannot be judged: %s of the cost is on pages whose "
                               "node is unknown.",
                               format_percent(verdict->unplaced_share).text);
    case PLACEMENT_GOOD:
        return describe_share(verdict, ": the memory is well placed.");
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
