/* The comparison with the baseline, as `numaprof diff` makes it. */
#include <math.h>

#include "analysis/comparison/comparison.h"
#include "base/json.h"
#include "web/parts.h"

static void put_side(json_object *row, const char *key, const DiffSite *site)
{
    if (!site) {
        put_text(row, key, NULL);
        return;
    }
    const double *value = site->counters->value;
    json_object *side = put_object(row, key);
    put_safe_line(side, "name", site->label);
    put_number(side, "samples", value[COUNTER_SAMPLES]);
    put_number(side, "cost", value[COUNTER_COST]);
    put_number(side, "remote_cost", value[COUNTER_REMOTE_COST]);
    put_number(side, "memory_cost", value[COUNTER_MEMORY_COST]);
    put_number(side, "waiting_cost", value[COUNTER_WAITING_COST]);
    put_number(side, "unplaced_memory_cost", value[COUNTER_UNPLACED_MEMORY_COST]);
}

static void put_change(json_object *row, const SiteChange *change)
{
    const DiffSite *after = change->match.after;
    put_number(row, "site", after && after->index != WHOLE_RUN ? (double)after->index : NAN);
    put_safe_line(row, "function", site_change_subject(change)->frame.function);
    put_text(row, "verdict", change_name(change->placement));
    put_text(row, "remote_verdict", change_name(change->remote_share));
    put_side(row, "before", change->match.before);
    put_side(row, "after", after);
}

json_object *part_diff(const Parts *parts, G_GNUC_UNUSED size_t index)
{
    if (!parts->baseline)
        return NULL;
    g_autoptr(Comparison) comparison =
        comparison_new(parts->baseline, parts->model, COMPARE_ALLOC_SITES);
    json_object *part = json_object_new_object();

    put_change(put_object(part, "total"), &comparison->whole);
    put_flag(part, "costs_compare", comparison->whole.costs_compare);
    put_flag(part, "baseline_is_complete", parts->baseline->complete);
    json_object *rows = put_list(part, "rows");
    for (guint i = 0; i < comparison->sites->len; i++)
        put_change(append_object(rows), &g_array_index(comparison->sites, SiteChange, i));
    return part;
}
