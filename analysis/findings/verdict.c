#include "analysis/findings/verdict.h"

#include <math.h>

/* Of the time that is not spent waiting. */
#define NO_MEMORY_TIME 0.01

double counters_unplaced_share(const Counters *counters)
{
    double cost = counters->value[COUNTER_COST];
    return cost > 0 ? counters->value[COUNTER_UNPLACED_MEMORY_COST] / cost : 0;
}

bool weight_is_mostly_unplaced(const Weight *weight)
{
    return weight->unplaced_memory_cost > MOSTLY_UNPLACED * weight->memory_cost &&
           weight->unplaced_memory_cost >= LITTLE_REMOTE * weight->cost;
}

bool counters_are_mostly_unplaced(const Counters *counters)
{
    Weight weight = counters_weight(counters);
    return weight_is_mostly_unplaced(&weight);
}

Obstacle counters_obstacle(const Counters *counters)
{
    if (counters_remote_share(counters).effective_samples < ENOUGH_SAMPLES)
        return OBSTACLE_TOO_FEW_SAMPLES;
    return counters_are_mostly_unplaced(counters) ? OBSTACLE_UNPLACED : OBSTACLE_NONE;
}

static double working_cost(const Weight *weight)
{
    return weight->cost - weight->waiting_cost;
}

bool weight_hardly_uses_memory(const Weight *weight)
{
    return weight->cost > 0 && weight->memory_cost <= LITTLE_MEMORY * working_cost(weight);
}

bool counters_hardly_use_memory(const Counters *counters)
{
    Weight weight = counters_weight(counters);
    return weight_hardly_uses_memory(&weight);
}

ShareKind weight_share_kind(const Weight *weight)
{
    if (weight->cost == 0)
        return SHARE_NO_COST;
    if (weight_hardly_uses_memory(weight))
        return weight->waiting_cost > weight_cached_cost(weight) ? SHARE_WAITING : SHARE_CACHED;
    bool is_all_unplaced = weight->unplaced_memory_cost == weight->memory_cost;
    return is_all_unplaced || weight_is_mostly_unplaced(weight) ? SHARE_UNKNOWN : SHARE_FIGURE;
}

/* Samples without an address show this too, so it needs none with one. */
static bool has_no_traffic(const TimeShares *time)
{
    return time->bound != BOUND_UNKNOWN &&
           time->share[TIME_MEMORY] <= NO_MEMORY_TIME * (1 - time->share[TIME_WAITING]);
}

static PlacementVerdict judge_placement(const Model *model, Share remote)
{
    const Counters *total = &model->total;
    Weight weight = counters_weight(total);
    Obstacle obstacle = counters_obstacle(total);
    if (has_no_traffic(&model->time))
        return PLACEMENT_NO_TRAFFIC;
    if (obstacle == OBSTACLE_TOO_FEW_SAMPLES)
        return PLACEMENT_TOO_FEW_SAMPLES;
    if (model->topology->n_nodes == 1)
        return PLACEMENT_ONE_NODE;
    if (obstacle == OBSTACLE_UNPLACED)
        return PLACEMENT_UNKNOWN;
    if (weight_hardly_uses_memory(&weight))
        return PLACEMENT_MINOR;
    if (weight.remote_cost >= LITTLE_REMOTE * working_cost(&weight))
        return PLACEMENT_REMOTE;
    if (remote.value >= LITTLE_REMOTE)
        return PLACEMENT_MINOR;
    return counters_unplaced_share(total) < MUCH_UNPLACED ? PLACEMENT_GOOD
                                                          : PLACEMENT_GOOD_IF_KNOWN;
}

static double remote_cost(const ModelSite *site)
{
    return site->counters.value[COUNTER_REMOTE_COST];
}

Verdict verdict_of(const Model *model)
{
    Verdict verdict = {model, .remote = counters_remote_memory_share(&model->total)};
    verdict.placement = judge_placement(model, verdict.remote);
    verdict.gain = verdict.placement == PLACEMENT_TOO_FEW_SAMPLES
                       ? (Gain){NAN, NAN}
                       : gain_bound(model, STAKE_REMOTE, model->total.value[COUNTER_REMOTE_COST]);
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

const char *placement_verdict_name(PlacementVerdict placement)
{
    static const char *const names[] = {
        [PLACEMENT_TOO_FEW_SAMPLES] = "too-few-samples",
        [PLACEMENT_ONE_NODE] = "one-node",
        [PLACEMENT_UNKNOWN] = "unknown",
        [PLACEMENT_NO_TRAFFIC] = "no-traffic",
        [PLACEMENT_MINOR] = "minor",
        [PLACEMENT_GOOD] = "good",
        [PLACEMENT_GOOD_IF_KNOWN] = "good-if-known",
        [PLACEMENT_REMOTE] = "remote",
    };
    return names[placement];
}
