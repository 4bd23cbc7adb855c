#include "analysis/findings/rank_spread.h"

#include <math.h>
#include <stdlib.h>

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double sorted_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, rising);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static Dispersion dispersion_of(double *values, size_t count)
{
    if (count == 0)
        return (Dispersion){0};
    Dispersion dispersion = {.median = sorted_median(values, count)};
    dispersion.min = values[0];
    dispersion.max = values[count - 1];
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - dispersion.median);
    /* The factor makes it the standard deviation where the values are normal. */
    dispersion.deviation = 1.4826 * sorted_median(values, count);
    return dispersion;
}

static size_t collect_shares(const SiteProfile *profiles, size_t count, double least_samples,
                             double *values)
{
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        const Weight *weight = &profiles[i].weight;
        if (weight->samples >= least_samples && weight->cost > 0)
            values[used++] = weight->remote_cost / weight->cost;
    }
    return used;
}

RankSpread rank_spread_of(const SiteProfile *profiles, size_t count)
{
    g_autofree double *values = g_new(double, count + 1);
    for (size_t i = 0; i < count; i++)
        values[i] = profiles[i].weight.cost;
    RankSpread spread = {profiles, count, dispersion_of(values, count)};
    size_t used = collect_shares(profiles, count, ENOUGH_SAMPLES, values);
    spread.remote_share =
        dispersion_of(values, used ? used : collect_shares(profiles, count, 0, values));
    return spread;
}

/* A profile must be far from the median three ways: in plain terms, against the scatter of the
 * others, and against its own sampling noise. */
Outlier rank_spread_outlier(const RankSpread *spread, const Weight *weight)
{
    if (spread->count < 3 || weight->samples < ENOUGH_SAMPLES || weight->cost == 0)
        return OUTLIER_NONE;
    double usual = spread->remote_share.median;
    double noise = sqrt(usual * (1 - usual) / weight->samples);
    double gap = fabs(weight->remote_cost / weight->cost - usual);
    if (gap > 0.1 && gap > 3.5 * spread->remote_share.deviation && gap > 4.5 * noise)
        return OUTLIER_REMOTE_SHARE;
    gap = fabs(weight->cost - spread->cost.median);
    noise = weight->cost / sqrt(weight->samples);
    if (gap > spread->cost.median / 2 && gap > 3.5 * spread->cost.deviation && gap > 4.5 * noise)
        return OUTLIER_COST;
    return OUTLIER_NONE;
}

SiteProfile *profile_weights(const Model *model)
{
    SiteProfile *weights = g_new(SiteProfile, model->profiles.count);
    for (uint32_t i = 0; i < model->profiles.count; i++)
        weights[i] = (SiteProfile){i, counters_weight(&model->profiles.at[i].counters)};
    return weights;
}

const char *outlier_name(Outlier outlier)
{
    static const char *const names[] = {
        [OUTLIER_REMOTE_SHARE] = "remote share",
        [OUTLIER_COST] = "cost",
    };
    return names[outlier];
}
