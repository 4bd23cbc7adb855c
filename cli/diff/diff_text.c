/* A comparison as text. */
#include <math.h>

#include "analysis/comparison/comparison_words.h"
#include "cli/diff/diff.h"
#include "cli/output/shares.h"

static void print_side(const Page *page, const char *label, const Model *model,
                       const TrafficFigures *traffic)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Weight total = counters_weight(&model->total);
    g_string_printf(text, "remote share %s", format_remote_share(&model->total).text);
    if (remote_share_is_figure(&total) && traffic->busiest_node != NODE_UNKNOWN)
        phrase_add(text, ", ", "%s on node %u", format_percent(traffic->busiest_share).text,
                   traffic->busiest_node);
    g_autofree char *name = comparison_side_name(model);
    page_paragraph(page, label, "%s: %s, %s samples, %s", name, text->str,
                   format_count(total.samples).text,
                   format_duration((double)model->duration_ns).text);
}

static void print_summary(const Page *page, const Comparison *comparison)
{
    const SiteChange *whole = &comparison->whole;
    if (comparison->prediction)
        page_paragraph(page, "", "%s", comparison->prediction);
    print_side(page, "Before        ", comparison->before, &whole->traffic_before);
    print_side(page, "After         ", comparison->after, &whole->traffic_after);
    g_autoptr(GArray) remarks = comparison_remarks(comparison);
    for (guint i = 0; i < remarks->len; i++) {
        const ComparisonRemark *remark = &g_array_index(remarks, ComparisonRemark, i);
        page_paragraph(page, short_text("%-14s", remark->subject).text, "%s", remark->text);
    }
}

static Weight weight_of(const DiffSite *site)
{
    return site ? counters_weight(site->counters) : (Weight){0};
}

static TextCell cell_remote(const DiffSite *site)
{
    Weight weight = weight_of(site);
    return cell_figure(format_weight_remote_share(&weight));
}

static TextCell cell_load(const DiffSite *site, const TrafficFigures *traffic)
{
    Weight weight = weight_of(site);
    return cell_percent(remote_share_is_figure(&weight) ? traffic->busiest_share : NAN);
}

static void add_cells(TextTable *table, const Model *model G_GNUC_UNUSED, const void *item)
{
    const SiteChange *change = item;
    const DiffSite *site = site_change_subject(change);
    text_table_add(table, "site", cell_text(site->label));
    text_table_add_optional(table, "was", cell_text(diff_former_name(change)));
    text_table_add(table, "remote before", cell_remote(change->match.before));
    text_table_add(table, "after", cell_remote(change->match.after));
    if (change->has_load) {
        text_table_add(table, "busiest node",
                       cell_load(change->match.before, &change->traffic_before));
        text_table_add(table, "after", cell_load(change->match.after, &change->traffic_after));
    }
    text_table_add(table, "placement", cell_text(change_name(change->placement)));
    if (change->costs_compare)
        text_table_add_optional(table, "memory cost", cell_text(change_name(change->memory_cost)));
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
