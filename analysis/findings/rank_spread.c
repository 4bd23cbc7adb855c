#include "analysis/findings/rank_spread.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/verdict.h"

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
        return (Dispersion){NAN, NAN, NAN, NAN};
    Dispersion dispersion = {.median = sorted_median(values, count)};
    dispersion.min = values[0];
    dispersion.max = values[count - 1];
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - dispersion.median);
    /* The factor makes it the standard deviation where the values are normal. */
    dispersion.deviation = 1.4826 * sorted_median(values, count);
    return dispersion;
}

static bool has_known_share(const Weight *weight)
{
    return weight->cost > 0 && weight_share_kind(weight) != SHARE_UNKNOWN;
}

static size_t collect_shares(const SiteProfile *profiles, size_t count, double least_samples,
                             double *values)
{
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        const Weight *weight = &profiles[i].weight;
        if (weight->samples >= least_samples && has_known_share(weight))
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
    spread.has_too_few_samples = used == 0;
    if (used == 0)
        used = collect_shares(profiles, count, 0, values);
    spread.remote_share = dispersion_of(values, used);
    spread.left_out = count - used;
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
    if (has_known_share(weight) && gap > 0.1 && gap > 3.5 * spread->remote_share.deviation &&
        gap > 4.5 * noise)
        return OUTLIER_REMOTE_SHARE;
    gap = fabs(weight->cost - spread->cost.median);
    noise = weight->cost / sqrt(weight->samples);
    if (gap > spread->cost.median / 2 && gap > 3.5 * spread->cost.deviation && gap > 4.5 * noise)
        return OUTLIER_COST;
    return OUTLIER_NONE;
}

ShortText rank_spread_describe_outlier(const RankSpread *spread, const Weight *weight)
{
    if (rank_spread_outlier(spread, weight) == OUTLIER_COST)
        return short_text("%.2gx the cost", weight->cost / MAX(spread->cost.median, 1));
    return short_text("%s remote", format_percent(weight->remote_cost / weight->cost).text);
}

char *rank_spread_describe(const RankSpread *spread)
{
    const Dispersion *shares = &spread->remote_share;
    const char *mark = spread->has_too_few_samples ? "~" : "";
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s rank%s", format_count((double)spread->count).text,
                    plural((double)spread->count));
    if (isnan(shares->median))
        return g_string_free(g_string_append(text, ", whose remote shares are unknown"), FALSE);
    g_string_append_printf(text, ", from %s%s to %s%s of the cost remote, median %s%s", mark,
                           format_percent(shares->min).text, mark, format_percent(shares->max).text,
                           mark, format_percent(shares->median).text);
    if (spread->left_out > 0)
        g_string_append_printf(text, ", leaving out %zu with too few placed samples",
                               spread->left_out);
    return g_string_free(text, FALSE);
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
