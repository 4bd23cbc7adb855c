/* The default view: the verdict, the breakdowns and the top sites, on one screen. */
#include "analysis/findings/advice.h"
#include "cli/output/fields.h"
#include "cli/views/site_row.h"
#include "cli/views/spread.h"
#include "cli/views/view.h"

static void build(const Model *model, Result *result)
{
    site_rows_build(model, result);
    put_profile_spread(result->summary, model);
    g_autoptr(Advice) advice = advice_new(model);
    json_object *findings = put_list(result->summary, "findings");
    for (guint i = 0; i < advice->findings->len; i++) {
        const Finding *finding = advice->findings->pdata[i];
        json_object *entry = append_object(findings);
        put_text(entry, "rule", finding->rule);
        put_text(entry, "title", finding->title->str);
        put_text(entry, "name", finding->site ? finding->site->name : NULL);
    }
}

static void print_first_touches(const Model *model, const Page *page, json_object *total)
{
    double bytes = get_number(total, "first_touch_bytes");
    if (bytes == 0)
        return;
    g_autoptr(json_object) list = json_object_new_array();
    for (size_t i = 0; i < model->node_pages.count; i++) {
        json_object *node = append_object(list);
        put_node(node, "node", model->node_pages.at[i].node);
        put_number(node, "bytes", model->node_pages.at[i].touched_bytes);
    }
    g_autofree char *nodes = describe_nodes(list, "bytes");
    page_paragraph(page, "First touch  ", "%s on %s; %s unpinned", format_bytes(bytes).text, nodes,
                   format_percent(get_number(total, "unpinned_first_touch_bytes") / bytes).text);
}

static void print_findings(const Page *page, json_object *findings)
{
    const size_t most = 2;
    size_t count = list_length(findings);
    for (size_t i = 0; i < MIN(count, most); i++) {
        const char *name = get_text(list_at(findings, i), "name");
        page_paragraph(page, "Finding      ", "%s%s%s", name ? name : "", name ? ": " : "",
                       get_text(list_at(findings, i), "title"));
    }
    if (count > most)
        page_paragraph(page, "             ", "and %zu more", count - most);
    if (count > 0)
        fputc('\n', page->out);
}

static void print(const Model *model, const Result *result, const Page *page)
{
    static const char *const hardware_labels[] = {"Served by    ", "Latency      ",
                                                  "Stores       "};
    json_object *total = get_field(result->summary, "total");
    page_paragraph(page, "", "%s", get_text(result->summary, "verdict"));
    fputc('\n', page->out);
    print_findings(page, get_field(result->summary, "findings"));
    print_places(page, "Samples      ", total);
    print_intents(page, "Unpinned     ", total);
    print_hardware(page, hardware_labels, total);
    print_first_touches(model, page, total);
    if (model->migrated_pages > 0)
        page_paragraph(page, "Migrated     ", "%s, %s of it by the kernel's NUMA balancer",
                       format_bytes(model->migrated_pages * 4096).text,
                       format_percent(model->balancer_migrated_pages / model->migrated_pages).text);
    print_spread(page, "Ranks        ", result->summary);
    if (list_length(result->rows) == 0)
        return;
    fputc('\n', page->out);
    site_rows_print_table(page, result->rows);
}

const View view_summary = {
    .name = "summary",
    .help = "The verdict and the top sites on one screen (the default)",
    .details = ADVICE_DETAILS,
    .text_rows = 5,
    .build = build,
    .print = print,
};
