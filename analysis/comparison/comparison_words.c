#include "analysis/comparison/comparison_words.h"

#include <math.h>

#include "analysis/findings/verdict.h"
#include "base/format.h"

static const char *in_words(Change change)
{
    if (change == CHANGE_NONE)
        return "no change beyond sampling noise";
    return change == CHANGE_TOO_FEW_SAMPLES ? "too few placed samples to tell"
                                            : change_name(change);
}

/* A change that cannot be computed, because one run has no cost, is left out. */
static ShortText in_brackets(double change, const char *unit, int decimals)
{
    return isfinite(change) ? short_text(" (%+.*f%s)", decimals, 100 * change, unit)
                            : (ShortText){""};
}

static char *describe_share_change(const Comparison *comparison, Change change, double difference)
{
    Weight before = counters_weight(&comparison->before->total);
    Weight after = counters_weight(&comparison->after->total);
    bool is_known =
        weight_share_kind(&before) == SHARE_FIGURE && weight_share_kind(&after) == SHARE_FIGURE;
    return g_strconcat(in_words(change),
                       in_brackets(is_known ? difference : NAN, " points", 1).text, NULL);
}

static char *describe_memory_cost(const Comparison *comparison)
{
    const SiteChange *whole = &comparison->whole;
    if (whole->costs_compare)
        return g_strdup_printf("%s%s, if both runs did the same work on an equally busy machine",
                               in_words(whole->memory_cost),
                               in_brackets(whole->memory_cost_change, "%", 0).text);
    return g_strconcat("not compared: ",
                       comparison->prediction
                           ? "a prediction knows where pages would live, not what that would cost"
                           : "the samplers differ",
                       NULL);
}

static void clear_remark(void *remark)
{
    g_free(((ComparisonRemark *)remark)->text);
}

static void add_remark(GArray *remarks, const char *subject, char *text)
{
    ComparisonRemark remark = {.subject = subject};
    remark.text = text;
    g_array_append_val(remarks, remark);
}

GArray *comparison_remarks(const Comparison *comparison)
{
    const SiteChange *whole = &comparison->whole;
    double remote = diff_site_ratio(whole->match.after, COUNTER_REMOTE_COST, COUNTER_MEMORY_COST) -
                    diff_site_ratio(whole->match.before, COUNTER_REMOTE_COST, COUNTER_MEMORY_COST);
    double load = whole->traffic_after.busiest_share - whole->traffic_before.busiest_share;
    GArray *remarks = g_array_new(FALSE, FALSE, sizeof(ComparisonRemark));
    g_array_set_clear_func(remarks, clear_remark);
    add_remark(remarks, "Remote share",
               describe_share_change(comparison, whole->remote_share, remote));
    add_remark(remarks, "Busiest node", describe_share_change(comparison, whole->load, load));
    if (whole->placement != whole->remote_share)
        add_remark(remarks, "Together",
                   g_strconcat(whole->placement == CHANGE_NONE ? "no clear change"
                                                               : change_name(whole->placement),
                               ", by a model that weighs the two", NULL));
    add_remark(remarks, "Memory cost", describe_memory_cost(comparison));
    return remarks;
}

static bool is_clear(Change change)
{
    return change == CHANGE_BETTER || change == CHANGE_WORSE;
}

char *comparison_headline(const Comparison *comparison)
{
    const SiteChange *whole = &comparison->whole;
    GString *text = g_string_new(NULL);
    if (is_clear(whole->placement))
        g_string_printf(text, "The placement is %s", change_name(whole->placement));
    else if (whole->placement == CHANGE_NONE)
        g_string_assign(text, "The placement has not clearly changed");
    else
        g_string_assign(text, "Too few samples are placed to compare the placement");
    if (whole->costs_compare && is_clear(whole->memory_cost))
        g_string_append_printf(text, ", %s the memory cost is %s%s",
                               whole->memory_cost == whole->placement ? "and" : "but",
                               whole->memory_cost == CHANGE_BETTER ? "lower" : "higher",
                               in_brackets(whole->memory_cost_change, "%", 0).text);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

char *comparison_side_name(const Model *model)
{
    const char *path = model->profiles.at[0].path;
    return model->profiles.count > 1
               ? g_strdup_printf("%s and %zu more", path, model->profiles.count - 1)
               : g_strdup(path);
}
