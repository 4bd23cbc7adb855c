#include "cli/diff/diff.h"

#include <math.h>
#include <string.h>

#include "cli/diff/change.h"
#include "cli/diff/site_match.h"
#include "cli/output/fields.h"
#include "cli/views/overview.h"

typedef struct {
    double comparisons;
    bool same_scale; /* costs can be compared, not only shares */
    double total_cost[2];
} Basis;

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

static GArray *sites_of(const Model *model, DiffLevel level)
{
    GArray *sites = g_array_new(false, false, sizeof(DiffSite));
    for (size_t i = 0; level == DIFF_ALLOC_SITES && i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        DiffSite entry = {site->index,       site->name,  site->frame,
                          identity_of(site), site->bytes, &site->counters};
        g_array_append_val(sites, entry);
    }
    for (size_t i = 0; level == DIFF_ACCESS_SITES && i < model->lines.count; i++) {
        const ModelLine *line = &model->lines.at[i];
        DiffSite entry = {line->index, line->name, line->frame, NULL, 0, &line->counters};
        if (line->counters.value[COUNTER_SAMPLES] > 0)
            g_array_append_val(sites, entry);
    }
    return sites;
}

static double value_of(const DiffSite *site, Counter counter)
{
    return site ? site->counters->value[counter] : 0;
}

static void put_side(json_object *row, const char *key, const DiffSite *site)
{
    if (!site) {
        put_text(row, key, NULL);
        return;
    }
    json_object *side = put_object(row, key);
    Share remote = counters_remote_share(site->counters);
    put_number(side, "site", site->index == UINT32_MAX ? NAN : (double)site->index);
    put_source(side, site->name, &site->frame);
    put_number(side, "samples", value_of(site, COUNTER_SAMPLES));
    put_number(side, "cost", value_of(site, COUNTER_COST));
    put_number(side, "remote_cost", value_of(site, COUNTER_REMOTE_COST));
    put_number(side, "remote_share", remote.value);
    put_number(side, "remote_share_low", remote.low);
    put_number(side, "remote_share_high", remote.high);
}

static double remote_share(const DiffSite *site)
{
    return value_of(site, COUNTER_REMOTE_COST) / value_of(site, COUNTER_COST);
}

static void put_comparison(json_object *row, const SiteMatch *match, const Basis *basis)
{
    const DiffSite *a = match->before;
    const DiffSite *b = match->after;
    const char *verdict = a ? "removed" : "added";
    const char *cost_verdict = verdict;
    if (a && b) {
        verdict =
            verdict_name(change_of_remote_share(a->counters, b->counters, basis->comparisons));
        cost_verdict = verdict_name(change_of_cost(a->counters, b->counters, basis->comparisons));
    }
    double scale = basis->same_scale ? 1 : NAN;
    put_text(row, "verdict", verdict);
    put_number(row, "remote_share_before", remote_share(a));
    put_number(row, "remote_share_after", remote_share(b));
    put_number(row, "remote_share_change", remote_share(b) - remote_share(a));
    put_number(row, "remote_cost_change",
               scale * (value_of(b, COUNTER_REMOTE_COST) - value_of(a, COUNTER_REMOTE_COST)));
    put_text(row, "cost_verdict", basis->same_scale ? cost_verdict : NULL);
    put_number(row, "cost_change",
               scale * (value_of(b, COUNTER_COST) / value_of(a, COUNTER_COST) - 1));
    put_side(row, "before", a);
    put_side(row, "after", b);
}

static double change_size(const SiteMatch *match, Counter counter, const Basis *basis)
{
    double a = value_of(match->before, counter);
    double b = value_of(match->after, counter);
    if (basis->same_scale)
        return fabs(b - a);
    return fabs(b / fmax(basis->total_cost[1], 1) - a / fmax(basis->total_cost[0], 1));
}

static int greatest_change_first(const void *a, const void *b, void *basis)
{
    double excess =
        change_size(b, COUNTER_REMOTE_COST, basis) - change_size(a, COUNTER_REMOTE_COST, basis);
    if (excess == 0)
        excess = change_size(b, COUNTER_COST, basis) - change_size(a, COUNTER_COST, basis);
    return (excess > 0) - (excess < 0);
}

static DiffSite whole_run(const Model *model)
{
    const char *path = model->profiles.count ? model->profiles.at[0].path : NULL;
    return (DiffSite){.index = UINT32_MAX, .name = path, .counters = &model->total};
}

static void put_summary(json_object *summary, const Model *before, const Model *after, Basis basis)
{
    DiffSite a = whole_run(before);
    DiffSite b = whole_run(after);
    basis.comparisons = 1;
    put_comparison(summary, &(SiteMatch){MATCH_SAME, &a, &b}, &basis);
    put_flag(summary, "complete", before->complete && after->complete);
    put_seconds(get_field(summary, "before"), "duration_s", (double)before->duration_ns);
    put_seconds(get_field(summary, "after"), "duration_s", (double)after->duration_ns);
    put_text(summary, "prediction", after->prediction ? after->prediction : before->prediction);
}

Result *diff_build(const Model *before, const Model *after, DiffLevel level)
{
    static const char *const match_names[] = {"same", "shifted", "moved", "added", "removed"};
    g_autoptr(GArray) old_sites = sites_of(before, level);
    g_autoptr(GArray) new_sites = sites_of(after, level);
    g_autoptr(GArray) matches = site_match_all(old_sites, new_sites);
    Basis basis = {
        .same_scale = !before->prediction && !after->prediction &&
                      before->cost_unit == after->cost_unit &&
                      g_str_equal(before->sampler, after->sampler),
        .total_cost = {before->total.value[COUNTER_COST], after->total.value[COUNTER_COST]},
    };
    for (size_t i = 0; i < matches->len; i++) {
        const SiteMatch *match = &g_array_index(matches, SiteMatch, i);
        basis.comparisons +=
            value_of(match->before, COUNTER_SAMPLES) + value_of(match->after, COUNTER_SAMPLES) >=
            ENOUGH_SAMPLES;
    }
    g_array_sort_with_data(matches, greatest_change_first, &basis);

    Result *result = result_new(after);
    overview_put(result->summary, after);
    put_summary(result->summary, before, after, basis);
    for (size_t i = 0; i < matches->len; i++) {
        const SiteMatch *match = &g_array_index(matches, SiteMatch, i);
        const DiffSite *site = match->after ? match->after : match->before;
        if (!value_of(match->before, COUNTER_SAMPLES) && !value_of(match->after, COUNTER_SAMPLES))
            continue;
        json_object *row = result_add_row(result);
        put_source(row, site->name, &site->frame);
        put_text(row, "match", match_names[match->kind]);
        put_text(row, "name_before",
                 match->before && !g_str_equal(match->before->name, site->name)
                     ? match->before->name
                     : NULL);
        put_comparison(row, match, &basis);
    }
    return result;
}
