#include "cli/output/shares.h"

#include "analysis/findings/verdict.h"

/* Below this share of the cost, waiting is not worth a column. */
#define NOTABLE_WAITING 0.01

/* NULL where there is a figure to give. */
static const char *word_for_share(const Weight *weight)
{
    return share_kind_word(weight_share_kind(weight));
}

bool remote_share_is_figure(const Weight *weight)
{
    return word_for_share(weight) == NULL;
}

ShortText format_remote_share(const Counters *counters)
{
    Weight weight = counters_weight(counters);
    Share share = counters_remote_memory_share(counters);
    if (word_for_share(&weight))
        return short_text("%s", word_for_share(&weight));
    if (share.effective_samples < ENOUGH_SAMPLES)
        return short_text("~%s", format_percent(share.value).text);
    /* An interval that narrow adds nothing, nor does one around "not a single sample". */
    if (share.high - share.low < 0.02 || share.value == 0)
        return format_percent(share.value);
    return short_text("%s (%.0f-%.0f)", format_percent(share.value).text, 100 * share.low,
                      100 * share.high);
}

ShortText format_weight_remote_share(const Weight *weight)
{
    if (word_for_share(weight))
        return short_text("%s", word_for_share(weight));
    return short_text("%s%s", weight_memory_samples(weight) < ENOUGH_SAMPLES ? "~" : "",
                      format_percent(weight_remote_memory_share(weight)).text);
}

TextCell cell_of_samples(const Counters *counters, Counter counter)
{
    return cell_percent(counters->value[counter] / MAX(counters->value[COUNTER_SAMPLES], 1));
}

void add_cost_cells(TextTable *table, const Model *model, const Counters *counters)
{
    const double *total = model->total.value;
    double whole = MAX(total[COUNTER_COST], 1);
    bool is_all_memory = total[COUNTER_MEMORY_COST] == total[COUNTER_COST];
    text_table_add(table, is_all_memory ? "cost" : "memory",
                   cell_percent(counters->value[COUNTER_MEMORY_COST] / whole));
    if (total[COUNTER_CACHED_COST] > 0)
        text_table_add(table, "cached", cell_percent(counters->value[COUNTER_CACHED_COST] / whole));
    if (total[COUNTER_WAITING_COST] >= NOTABLE_WAITING * whole)
        text_table_add(table, "waiting",
                       cell_percent(counters->value[COUNTER_WAITING_COST] / whole));
    text_table_add(table, "remote", cell_figure(format_remote_share(counters)));
}
