#include "cli/diff/diff.h"

#include <math.h>

#include "cli/views/overview.h"

/* Returns the side's object, or NULL where the site is not on that side. */
static json_object *put_side(json_object *row, const char *key, const DiffSite *site)
{
    if (!site) {
        put_text(row, key, NULL);
        return NULL;
    }
    json_object *side = put_object(row, key);
    const double *value = site->counters->value;
    Share remote = counters_remote_share(site->counters);
    put_number(side, "site", site->index == WHOLE_RUN ? NAN : (double)site->index);
    put_source(side, site->name, &site->frame);
    put_text(side, "variable", site->variable);
    put_number(side, "samples", value[COUNTER_SAMPLES]);
    put_number(side, "cost", value[COUNTER_COST]);
    put_number(side, "remote_cost", value[COUNTER_REMOTE_COST]);
    put_number(side, "remote_share", remote.value);
    put_number(side, "remote_share_low", remote.low);
    put_number(side, "remote_share_high", remote.high);
    put_number(side, "memory_cost", value[COUNTER_MEMORY_COST]);
    put_number(side, "cached_cost", value[COUNTER_CACHED_COST]);
    put_number(side, "waiting_cost", value[COUNTER_WAITING_COST]);
    put_number(side, "remote_memory_share",
               diff_site_ratio(site, COUNTER_REMOTE_COST, COUNTER_MEMORY_COST));
    return side;
}

static void put_change(json_object *row, const SiteChange *change)
{
    double before = diff_site_ratio(change->match.before, COUNTER_REMOTE_COST, COUNTER_COST);
    double after = diff_site_ratio(change->match.after, COUNTER_REMOTE_COST, COUNTER_COST);
    put_text(row, "verdict", change_name(change->placement));
    put_number(row, "remote_share_before", before);
    put_number(row, "remote_share_after", after);
    put_number(row, "remote_share_change", after - before);
    put_number(row, "remote_cost_change", change->remote_cost_change);
    put_text(row, "cost_verdict", change->costs_compare ? change_name(change->cost) : NULL);
    put_number(row, "cost_change", change->cost_change);
    put_text(row, "memory_cost_verdict",
             change->costs_compare ? change_name(change->memory_cost) : NULL);
    put_number(row, "memory_cost_change", change->memory_cost_change);
    put_text(row, "remote_verdict", change_name(change->remote_share));
    put_text(row, "load_verdict", change->has_load ? change_name(change->load) : NULL);
    put_number(row, "busiest_node_share_before", change->traffic_before.busiest_share);
    put_number(row, "busiest_node_share_after", change->traffic_after.busiest_share);
}

json_object *diff_summary_to_json(const Comparison *comparison)
{
    const Model *before = comparison->before;
    const Model *after = comparison->after;
    json_object *summary = overview_to_json(after);
    put_change(summary, &comparison->whole);
    put_seconds(put_side(summary, "before", comparison->whole.match.before), "duration_s",
                (double)before->duration_ns);
    put_seconds(put_side(summary, "after", comparison->whole.match.after), "duration_s",
                (double)after->duration_ns);
    put_flag(summary, "complete", before->complete && after->complete);
    put_text(summary, "prediction", comparison->prediction);
    return summary;
}

const char *diff_former_name(const SiteChange *change)
{
    const DiffSite *before = change->match.before;
    return before && !g_str_equal(before->name, site_change_subject(change)->name) ? before->name
                                                                                   : NULL;
}

static void put_row(json_object *row, const Model *model G_GNUC_UNUSED, const void *item)
{
    static const char *const match_names[] = {"same", "shifted", "moved", "added", "removed"};
    const SiteChange *change = item;
    const DiffSite *site = site_change_subject(change);
    put_source(row, site->name, &site->frame);
    put_text(row, "variable", site->variable);
    put_text(row, "match", match_names[change->match.kind]);
    put_text(row, "name_before", diff_former_name(change));
    put_change(row, change);
    put_side(row, "before", change->match.before);
    put_side(row, "after", change->match.after);
}

Result *diff_result(const Comparison *comparison)
{
    Result *result = result_new(comparison->after, (RowWriter){put_row});
    result->is_prediction = comparison->prediction != NULL;
    for (guint i = 0; i < comparison->sites->len; i++)
        result_add(result, &g_array_index(comparison->sites, SiteChange, i));
    return result;
}
