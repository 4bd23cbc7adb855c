#include "cli/output/shares.h"

#include "analysis/findings/verdict.h"

ShortText format_remote_share(const Counters *counters)
{
    Share share = counters_remote_share(counters);
    if (counters->value[COUNTER_COST] == 0)
        return short_text("-");
    if (counters_are_mostly_unplaced(counters))
        return short_text("unknown");
    if (counters_obstacle(counters) == OBSTACLE_TOO_FEW_SAMPLES)
        return short_text("~%s", format_percent(share.value).text);
    /* An interval that narrow adds nothing, nor does one around "not a single sample". */
    if (share.high - share.low < 0.02 || share.value == 0)
        return format_percent(share.value);
    return short_text("%s (%.0f-%.0f)", format_percent(share.value).text, 100 * share.low,
                      100 * share.high);
}

ShortText format_weight_remote_share(const Weight *weight)
{
    if (weight->cost == 0)
        return short_text("-");
    return short_text("%s%s", weight->samples < ENOUGH_SAMPLES ? "~" : "",
                      format_percent(weight_remote_share(weight)).text);
}

TextCell cell_of_samples(const Counters *counters, Counter counter)
{
    return cell_percent(counters->value[counter] / MAX(counters->value[COUNTER_SAMPLES], 1));
}

void add_cost_cells(TextTable *table, const Model *model, const Counters *counters)
{
    text_table_add(table, "cost", cell_percent(counters_cost_share(counters, &model->total).value));
    text_table_add(table, "remote", cell_figure(format_remote_share(counters)));
}
