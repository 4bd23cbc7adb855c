#include "analysis/comparison/comparison.h"

#include <math.h>
#include <string.h>

/* The model cannot tell apart placements whose slowdowns are closer than this factor. */
#define CLEAR_FACTOR 1.1

static const char *identity_of(const ModelSite *site)
{
    /* Thread ids change from run to run, so stacks pair off in order. */
    if (site->kind == SITE_STACK)
        return site_kind_name(site->kind);
    /* A run may read its input from another folder, and an anonymous profile has no folders. */
    if (site->kind == SITE_FILE && strchr(site->name, '/'))
        return strrchr(site->name, '/') + 1;
    return site->kind == SITE_HEAP || site->kind == SITE_MAPPING ? NULL : site->name;
}

static GArray *sites_of(const Model *model, ComparisonLevel level)
{
    GArray *sites = g_array_new(false, false, sizeof(DiffSite));
    for (size_t i = 0; level == COMPARE_ALLOC_SITES && i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        DiffSite entry = {site->index, site->name,      site->frame, identity_of(site),
                          site->bytes, &site->counters, site->label, &site->matrix};
        entry.variable = site->variable;
        entry.wrappers = site->through.at;
        entry.wrapper_count = site->through.count;
        g_array_append_val(sites, entry);
    }
    for (size_t i = 0; level == COMPARE_ACCESS_SITES && i < model->lines.count; i++) {
        const ModelLine *line = &model->lines.at[i];
        DiffSite entry = {line->index, line->name,      line->frame, NULL,
                          0,           &line->counters, line->name};
        if (line->counters.value[COUNTER_SAMPLES] > 0)
            g_array_append_val(sites, entry);
    }
    return sites;
}

static double value_of(const DiffSite *site, Counter counter)
{
    return site ? site->counters->value[counter] : 0;
}

double diff_site_ratio(const DiffSite *site, Counter part, Counter whole)
{
    return value_of(site, part) / value_of(site, whole);
}

static TrafficFigures traffic_of(const Links *links, const DiffSite *site)
{
    return traffic_of_matrix(links, site && site->matrix ? site->matrix : &(Matrix){0});
}

/* Interleaving may raise the remote share and still win, by relieving the busiest node. Where the
 * load changed and the remote share did not follow it, the model of the gain decides. */
static Change weigh(const SiteChange *change)
{
    bool load_changed = change->load == CHANGE_BETTER || change->load == CHANGE_WORSE;
    if (!load_changed || change->remote_share == change->load ||
        change->remote_share == CHANGE_TOO_FEW_SAMPLES)
        return change->remote_share;
    double factor = change->traffic_after.slowdown / change->traffic_before.slowdown;
    if (factor > CLEAR_FACTOR)
        return CHANGE_WORSE;
    return factor < 1 / CLEAR_FACTOR ? CHANGE_BETTER : CHANGE_NONE;
}

static void judge_both_sides(SiteChange *change, double comparisons)
{
    const Counters *a = change->match.before->counters;
    const Counters *b = change->match.after->counters;
    change->remote_share = change_of_remote_share(a, b, comparisons);
    change->load = CHANGE_NONE;
    if (change->has_load)
        change->load = change_of_load(a, change->traffic_before.busiest_share, b,
                                      change->traffic_after.busiest_share, comparisons);
    change->placement = weigh(change);
    change->cost = change_of_cost(a, b, comparisons);
    change->memory_cost = change_of_memory_cost(a, b, comparisons);
}

/* `comparisons` is the number of sites that are tested together. */
static SiteChange compare(const Comparison *comparison, SiteMatch match, double comparisons)
{
    const DiffSite *a = match.before;
    const DiffSite *b = match.after;
    const Model *before = comparison->before;
    const Model *after = comparison->after;
    bool costs_compare = !comparison->prediction && before->cost_unit == after->cost_unit &&
                         g_str_equal(before->sampler, after->sampler);
    double scale = costs_compare ? 1 : NAN;
    SiteChange change = {
        .match = match,
        .traffic_before = traffic_of(comparison->links_before, a),
        .traffic_after = traffic_of(comparison->links_after, b),
        .costs_compare = costs_compare,
        .cost_change = scale * (value_of(b, COUNTER_COST) / value_of(a, COUNTER_COST) - 1),
        .memory_cost_change =
            scale * (value_of(b, COUNTER_MEMORY_COST) / value_of(a, COUNTER_MEMORY_COST) - 1),
        .remote_cost_change =
            scale * (value_of(b, COUNTER_REMOTE_COST) - value_of(a, COUNTER_REMOTE_COST)),
    };
    change.has_load = (a && a->matrix) || (b && b->matrix);
    if (a && b)
        judge_both_sides(&change, comparisons);
    else
        change.placement = change.remote_share = change.load = change.cost = change.memory_cost =
            a ? CHANGE_REMOVED : CHANGE_ADDED;
    return change;
}

/* Where costs do not compare, their shares of each run's cost do. */
static double change_size(const Comparison *comparison, const SiteChange *change, Counter counter)
{
    double a = value_of(change->match.before, counter);
    double b = value_of(change->match.after, counter);
    if (change->costs_compare)
        return fabs(b - a);
    return fabs(b / fmax(comparison->after->total.value[COUNTER_COST], 1) -
                a / fmax(comparison->before->total.value[COUNTER_COST], 1));
}

static int greatest_change_first(const void *a, const void *b, void *comparison)
{
    double excess = change_size(comparison, b, COUNTER_REMOTE_COST) -
                    change_size(comparison, a, COUNTER_REMOTE_COST);
    if (excess == 0)
        excess =
            change_size(comparison, b, COUNTER_COST) - change_size(comparison, a, COUNTER_COST);
    return (excess > 0) - (excess < 0);
}

static double samples_of(const SiteMatch *match)
{
    return value_of(match->before, COUNTER_SAMPLES) + value_of(match->after, COUNTER_SAMPLES);
}

static void compare_sites(Comparison *comparison)
{
    g_autoptr(GArray) matches = site_match_all(comparison->sites_before, comparison->sites_after);
    double comparisons = 0;
    for (guint i = 0; i < matches->len; i++)
        comparisons += samples_of(&g_array_index(matches, SiteMatch, i)) >= ENOUGH_SAMPLES;
    for (guint i = 0; i < matches->len; i++) {
        const SiteMatch *match = &g_array_index(matches, SiteMatch, i);
        if (samples_of(match) == 0)
            continue;
        SiteChange change = compare(comparison, *match, comparisons);
        g_array_append_val(comparison->sites, change);
    }
    g_array_sort_with_data(comparison->sites, greatest_change_first, comparison);
}

static DiffSite whole_run(const Model *model)
{
    const char *path = model->profiles.count ? model->profiles.at[0].path : NULL;
    return (DiffSite){.index = WHOLE_RUN,
                      .name = path,
                      .label = path,
                      .counters = &model->total,
                      .matrix = &model->matrix};
}

Comparison *comparison_new(const Model *before, const Model *after, ComparisonLevel level)
{
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){
        .before = before,
        .after = after,
        .prediction = after->prediction ? after->prediction : before->prediction,
        .sites = g_array_new(false, false, sizeof(SiteChange)),
        .links_before = links_new(before),
        .links_after = links_new(after),
        .runs = {whole_run(before), whole_run(after)},
        .sites_before = sites_of(before, level),
        .sites_after = sites_of(after, level),
    };
    comparison->whole =
        compare(comparison, (SiteMatch){MATCH_SAME, &comparison->runs[0], &comparison->runs[1]}, 1);
    compare_sites(comparison);
    return comparison;
}

const DiffSite *site_change_subject(const SiteChange *change)
{
    return change->match.after ? change->match.after : change->match.before;
}

void comparison_free(Comparison *comparison)
{
    if (!comparison)
        return;
    g_array_unref(comparison->sites);
    g_array_unref(comparison->sites_before);
    g_array_unref(comparison->sites_after);
    links_free(comparison->links_before);
    links_free(comparison->links_after);
    g_free(comparison);
}
