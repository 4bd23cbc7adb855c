/* The default view: the verdict, the breakdowns and the top sites, on one screen. */
#include "analysis/findings/advice.h"
#include "analysis/findings/verdict.h"
#include "cli/views/breakdowns.h"
#include "cli/views/node_sums.h"
#include "cli/views/site_row.h"
#include "cli/views/spread.h"
#include "cli/views/view.h"

enum { MOST_FINDINGS = 2 };

static void put_summary(json_object *summary, const Result *result)
{
    put_run_spread(summary, result->model);
    g_autoptr(Advice) advice = advice_new(result->model);
    json_object *findings = put_list(summary, "findings");
    for (guint i = 0; i < advice->findings->len; i++) {
        const Finding *finding = advice->findings->pdata[i];
        json_object *entry = append_object(findings);
        put_text(entry, "rule", finding->rule);
        put_text(entry, "title", finding->title->str);
        put_text(entry, "name", finding->site ? finding->site->name : NULL);
    }
}

static void print_first_touches(const Model *model, const Page *page)
{
    const double *total = model->total.value;
    double bytes = total[COUNTER_FIRST_TOUCH_BYTES];
    if (bytes == 0)
        return;
    g_autoptr(GArray) sums = node_sums_new();
    for (size_t i = 0; i < model->node_pages.count; i++) {
        const NodePages *pages = &model->node_pages.at[i];
        node_sums_add(sums, (NodeSum){pages->node, .bytes = pages->touched_bytes});
    }
    g_autofree char *nodes = node_sums_describe(sums, BY_BYTES);
    page_paragraph(page, "First touch  ", "%s on %s; %s unpinned", format_bytes(bytes).text, nodes,
                   format_percent(total[COUNTER_UNPINNED_FIRST_TOUCH_BYTES] / bytes).text);
}

static void print_findings(const Model *model, const Page *page)
{
    g_autoptr(Advice) advice = advice_new(model);
    guint count = advice->findings->len;
    for (guint i = 0; i < MIN(count, MOST_FINDINGS); i++) {
        const Finding *finding = advice->findings->pdata[i];
        page_paragraph(page, "Finding      ", "%s%s%s", finding->site ? finding->site->label : "",
                       finding->site ? ": " : "", finding->title->str);
    }
    if (count > MOST_FINDINGS)
        page_paragraph(page, "             ", "and %u more", count - MOST_FINDINGS);
    if (count > 0)
        fputc('\n', page->out);
}

static void print(const Result *result, const Page *page)
{
    static const HardwareLabels hardware_labels = {"Served by    ", "Latency      ",
                                                   "Stores       "};
    const Model *model = result->model;
    Verdict verdict = verdict_of(model);
    g_autofree char *sentence = verdict_describe_placement(&verdict);
    g_autofree char *gain = verdict_describe_gain(&verdict);
    page_paragraph(page, "", "%s%s%s", sentence, gain ? " " : "", gain ? gain : "");
    fputc('\n', page->out);
    print_findings(model, page);
    print_places(page, "Samples      ", &model->total);
    print_unpinned(page, "Unpinned     ", &model->total);
    print_hardware(page, &hardware_labels, model, &model->total);
    print_first_touches(model, page);
    if (model->migrated_pages > 0)
        page_paragraph(page, "Migrated     ", "%s, %s of it by the kernel's NUMA balancer",
                       format_bytes(model->migrated_pages * 4096).text,
                       format_percent(model->balancer_migrated_pages / model->migrated_pages).text);
    print_run_spread(page, "Ranks        ", model);
    if (result_count(result) == 0)
        return;
    fputc('\n', page->out);
    result_print_table(result, 0, site_row_add_cells, page);
}

const View view_summary = {
    .name = "summary",
    .help = "The verdict and the top sites on one screen (the default)",
    .details = ADVICE_DETAILS,
    .text_rows = 5,
    .build = site_rows_build,
    .writer = {site_row_put, site_row_put_details},
    .put_summary = put_summary,
    .is_trivial = site_row_is_trivial,
    .hides_omitted = true,
    .next_step = "--by-alloc-site tells each site's story, and --advice what to change.",
    .print = print,
};
