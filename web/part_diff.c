/* The comparison with the baseline, as `numaprof diff` makes it. */
#include <math.h>

#include "analysis/comparison/comparison_words.h"
#include "base/json.h"
#include "web/parts.h"

static void put_side(json_object *row, const char *key, const DiffSite *site)
{
    static const Counter shown[] = {
        COUNTER_SAMPLES,
        COUNTER_COST,
        COUNTER_REMOTE_COST,
        COUNTER_MEMORY_COST,
        COUNTER_WAITING_COST,
        COUNTER_UNPLACED_MEMORY_COST,
        COUNTER_MEMORY_COST_SQUARES,
    };
    if (!site) {
        put_text(row, key, NULL);
        return;
    }
    json_object *side = put_object(row, key);
    put_safe_line(side, "name", site->label);
    json_object *sums = put_object(side, "sums");
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        put_number(sums, counter_info[shown[i]].name, site->counters->value[shown[i]]);
}

static void put_change(json_object *row, const SiteChange *change)
{
    const DiffSite *after = change->match.after;
    put_number(row, "site", after && after->index != WHOLE_RUN ? (double)after->index : NAN);
    put_safe_line(row, "function", site_change_subject(change)->frame.function);
    put_text(row, "verdict", change_name(change->placement));
    put_text(row, "memory_cost_verdict", change_name(change->memory_cost));
    put_side(row, "before", change->match.before);
    put_side(row, "after", after);
}

static void put_words(json_object *part, const Comparison *comparison)
{
    g_autofree char *headline = comparison_headline(comparison);
    g_autofree char *before = comparison_side_name(comparison->before);
    g_autofree char *after = comparison_side_name(comparison->after);
    put_text(part, "headline", headline);
    put_safe_line(part, "before", before);
    put_safe_line(part, "after", after);
    g_autoptr(GArray) remarks = comparison_remarks(comparison);
    json_object *list = put_list(part, "remarks");
    for (guint i = 0; i < remarks->len; i++) {
        const ComparisonRemark *remark = &g_array_index(remarks, ComparisonRemark, i);
        json_object *row = append_object(list);
        put_text(row, "subject", remark->subject);
        put_text(row, "text", remark->text);
    }
}

json_object *part_diff(const Parts *parts, G_GNUC_UNUSED size_t index)
{
    if (!parts->content->baseline)
        return NULL;
    g_autoptr(Comparison) comparison =
        comparison_new(parts->content->baseline, parts->model, COMPARE_ALLOC_SITES);
    json_object *part = json_object_new_object();

    put_words(part, comparison);
    put_change(put_object(part, "total"), &comparison->whole);
    put_flag(part, "costs_compare", comparison->whole.costs_compare);
    put_flag(part, "baseline_is_complete", parts->content->baseline->complete);
    json_object *rows = put_list(part, "rows");
    for (guint i = 0; i < comparison->sites->len; i++)
        put_change(append_object(rows), &g_array_index(comparison->sites, SiteChange, i));
    return part;
}
