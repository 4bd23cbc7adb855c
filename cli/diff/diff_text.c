/* A comparison as text. */
#include <math.h>

#include "cli/diff/diff.h"

static const char *in_words(Change change)
{
    if (change == CHANGE_NONE)
        return "no change beyond sampling noise";
    return change == CHANGE_TOO_FEW_SAMPLES ? "too few placed samples to tell"
                                            : change_name(change);
}

static void print_side(const Page *page, const char *label, const Model *model)
{
    Share remote = counters_remote_share(&model->total);
    page_paragraph(page, label, "%s: %s remote (%s to %s), %s samples, %s",
                   model->profiles.at[0].path, format_percent(remote.value).text,
                   format_percent(remote.low).text, format_percent(remote.high).text,
                   format_count(model->total.value[COUNTER_SAMPLES]).text,
                   format_duration((double)model->duration_ns).text);
}

/* A change that cannot be computed, because one run has no cost, is left out. */
static ShortText in_brackets(double change, const char *unit, int decimals)
{
    return isfinite(change) ? short_text(" (%+.*f%s)", decimals, 100 * change, unit)
                            : (ShortText){""};
}

static void print_summary(const Page *page, const Comparison *comparison)
{
    const SiteChange *whole = &comparison->whole;
    if (comparison->prediction)
        page_paragraph(page, "", "%s", comparison->prediction);
    print_side(page, "Before        ", comparison->before);
    print_side(page, "After         ", comparison->after);
    page_paragraph(
        page, "Remote share  ", "%s%s", in_words(whole->remote_share),
        in_brackets(whole->remote_share_after - whole->remote_share_before, " points", 1).text);
    if (whole->costs_compare)
        page_paragraph(page, "Cost          ",
                       "%s%s, if both runs did the same work on an equally busy machine",
                       in_words(whole->cost), in_brackets(whole->cost_change, "%", 0).text);
    else
        page_paragraph(page, "Cost          ", "not compared: %s",
                       comparison->prediction
                           ? "a prediction knows where pages would live, not what that would cost"
                           : "the samplers differ");
}

static void add_cells(TextTable *table, const Model *model G_GNUC_UNUSED, const void *item)
{
    const SiteChange *change = item;
    const DiffSite *site = site_change_subject(change);
    text_table_add(table, "site", cell_text(site->label));
    text_table_add_optional(table, "was", cell_text(diff_former_name(change)));
    text_table_add(table, "remote before", cell_percent(change->remote_share_before));
    text_table_add(table, "after", cell_percent(change->remote_share_after));
    text_table_add(table, "remote share", cell_text(change_name(change->remote_share)));
    if (change->costs_compare)
        text_table_add_optional(table, "cost", cell_text(change_name(change->cost)));
    text_table_add_optional(table, "function", cell_text(site->frame.function));
}

void diff_print(const Comparison *comparison, const Result *result, const Page *page)
{
    print_summary(page, comparison);
    fputc('\n', page->out);
    result_print_table(result, 0, add_cells, page);
    if (result->omitted)
        page_paragraph(page, "", "%zu sites that changed less are left out; --limit 0 shows all.",
                       result->omitted);
}
