/* The comparison with the baseline, as `numaprof diff` makes it. */
#include <math.h>

#include "cli/diff/diff.h"
#include "cli/output/fields.h"
#include "web/parts.h"

/* A side without a site is the whole run. */
static void put_side(json_object *row, const char *key, json_object *from, const Model *model)
{
    json_object *side = get_field(from, key);
    if (!side) {
        put_text(row, key, NULL);
        return;
    }
    const Counters *counters = get_field(side, "site")
                                   ? &model->sites.at[(size_t)get_number(side, "site")].counters
                                   : &model->total;
    json_object *result = put_object(row, key);
    put_safe_line(result, "name", get_text(side, "name"));
    put_number(result, "samples", counters->value[COUNTER_SAMPLES]);
    put_number(result, "cost", counters->value[COUNTER_COST]);
    put_number(result, "remote_cost", counters->value[COUNTER_REMOTE_COST]);
    put_number(result, "unplaced_cost", counters->value[COUNTER_UNPLACED_COST]);
}

static void put_comparison(json_object *row, json_object *from, const Parts *parts)
{
    json_object *after = get_field(from, "after");
    put_number(row, "site", after && get_field(after, "site") ? get_number(after, "site") : NAN);
    put_safe_line(row, "function", get_text(from, "function"));
    put_text(row, "verdict", get_text(from, "verdict"));
    put_side(row, "before", from, parts->baseline);
    put_side(row, "after", from, parts->model);
}

json_object *part_diff(const Parts *parts, G_GNUC_UNUSED size_t index)
{
    if (!parts->baseline)
        return NULL;
    g_autoptr(Result) diff = diff_build(parts->baseline, parts->model, DIFF_ALLOC_SITES);
    json_object *part = json_object_new_object();

    put_comparison(put_object(part, "total"), diff->summary, parts);
    put_flag(part, "costs_compare", get_field(diff->summary, "cost_verdict") != NULL);
    put_flag(part, "baseline_is_complete", parts->baseline->complete);
    json_object *rows = put_list(part, "rows");
    for (size_t i = 0; i < list_length(diff->rows); i++)
        put_comparison(append_object(rows), list_at(diff->rows, i), parts);
    return part;
}
