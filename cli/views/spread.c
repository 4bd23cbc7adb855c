#include "cli/views/spread.h"

#include <math.h>
#include <stdlib.h>

#include "cli/output/fields.h"

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double sorted_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, rising);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static Spread spread_of(double *values, size_t count)
{
    if (count == 0)
        return (Spread){0};
    Spread spread = {.median = sorted_median(values, count)};
    spread.min = values[0];
    spread.max = values[count - 1];
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - spread.median);
    /* The factor makes it the standard deviation where the values are normal. */
    spread.deviation = 1.4826 * sorted_median(values, count);
    return spread;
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

RankSpread spread_over(const SiteProfile *profiles, size_t count)
{
    g_autofree double *values = g_new(double, count + 1);
    for (size_t i = 0; i < count; i++)
        values[i] = profiles[i].weight.cost;
    RankSpread spread = {count, spread_of(values, count)};
    size_t used = collect_shares(profiles, count, ENOUGH_SAMPLES, values);
    spread.remote_share =
        spread_of(values, used ? used : collect_shares(profiles, count, 0, values));
    return spread;
}

/* A profile must be far from the median three ways: in plain terms, against the scatter of the
 * others, and against its own sampling noise. */
const char *spread_outlier(const RankSpread *spread, const Weight *weight)
{
    if (spread->profiles < 3 || weight->samples < ENOUGH_SAMPLES || weight->cost == 0)
        return NULL;
    double usual = spread->remote_share.median;
    double noise = sqrt(usual * (1 - usual) / weight->samples);
    double gap = fabs(weight->remote_cost / weight->cost - usual);
    if (gap > 0.1 && gap > 3.5 * spread->remote_share.deviation && gap > 4.5 * noise)
        return "remote share";
    gap = fabs(weight->cost - spread->cost.median);
    noise = weight->cost / sqrt(weight->samples);
    if (gap > spread->cost.median / 2 && gap > 3.5 * spread->cost.deviation && gap > 4.5 * noise)
        return "cost";
    return NULL;
}

static void put_figures(json_object *object, const Spread *spread)
{
    put_number(object, "min", spread->min);
    put_number(object, "median", spread->median);
    put_number(object, "max", spread->max);
}

void put_spread(json_object *row, const Model *model, const SiteProfile *profiles, size_t count)
{
    RankSpread spread = spread_over(profiles, count);
    json_object *object = put_object(row, "spread");
    put_number(object, "ranks", (double)count);
    put_figures(put_object(object, "cost"), &spread.cost);
    put_figures(put_object(object, "remote_share"), &spread.remote_share);
    json_object *outliers = put_list(object, "outliers");
    for (size_t i = 0; i < count; i++) {
        const char *reason = spread_outlier(&spread, &profiles[i].weight);
        if (!reason)
            continue;
        json_object *outlier = append_object(outliers);
        put_number(outlier, "rank", profile_rank(model, profiles[i].profile));
        put_text(outlier, "in", reason);
        put_weight(outlier, &profiles[i].weight);
    }
}

SiteProfile *profile_weights(const Model *model)
{
    SiteProfile *weights = g_new(SiteProfile, model->profiles.count);
    for (uint32_t i = 0; i < model->profiles.count; i++)
        weights[i] = (SiteProfile){i, counters_weight(&model->profiles.at[i].counters)};
    return weights;
}

void put_profile_spread(json_object *summary, const Model *model)
{
    g_autofree SiteProfile *weights = profile_weights(model);
    if (model->profiles.count > 1)
        put_spread(summary, model, weights, model->profiles.count);
}

void print_spread(const Page *page, const char *label, json_object *row)
{
    const size_t most_named = 6;
    json_object *spread = get_field(row, "spread");
    if (get_number(spread, "ranks") == 0)
        return;
    json_object *remote = get_field(spread, "remote_share");
    json_object *outliers = get_field(spread, "outliers");
    double usual_cost = MAX(get_number(get_field(spread, "cost"), "median"), 1);
    g_autoptr(GString) named = g_string_new(NULL);
    for (size_t i = 0; i < MIN(list_length(outliers), most_named); i++) {
        json_object *outlier = list_at(outliers, i);
        phrase_add(named, ", ", "rank %.0f ", get_number(outlier, "rank"));
        if (g_str_equal(get_text(outlier, "in"), "cost"))
            g_string_append_printf(named, "(%.2gx the cost)",
                                   get_number(outlier, "cost") / usual_cost);
        else
            g_string_append_printf(named, "(%s remote)", format_remote_share(outlier).text);
    }
    if (list_length(outliers) > most_named)
        phrase_add(named, " ", "and %zu more", list_length(outliers) - most_named);
    page_paragraph(page, label, "%s rank%s, from %s to %s remote, median %s%s%s",
                   format_count(get_number(spread, "ranks")).text,
                   plural(get_number(spread, "ranks")),
                   format_percent(get_number(remote, "min")).text,
                   format_percent(get_number(remote, "max")).text,
                   format_percent(get_number(remote, "median")).text,
                   named->len > 0 ? "; outlying: " : "", named->str);
}
