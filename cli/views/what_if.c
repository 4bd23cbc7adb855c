/* --what-if: how other placements of the same accesses compare with the one that the run had. */
#include "analysis/findings/what_if.h"

#include <math.h>

#include "analysis/findings/verdict.h"
#include "cli/views/view.h"

static void build(const Model *model, Result *result)
{
    GArray *rows = what_if_compare(model);
    result_own(result, rows, (GDestroyNotify)g_array_unref);
    /* A placement that nobody ran must never pass for a measurement. */
    result->is_prediction = true;
    for (guint i = 0; i < rows->len; i++) {
        WhatIf *row = &g_array_index(rows, WhatIf, i);
        result_add(result, row)->name = row->name;
    }
}

static void put_row(json_object *row, const Model *model, const void *item)
{
    const WhatIf *what_if = item;
    const TrafficFigures *traffic = &what_if->traffic;
    const double *total = model->total.value;
    put_text(row, "name", what_if->name);
    put_text(row, "title", what_if->title);
    put_number(row, "remote_share",
               traffic->remote_share * total[COUNTER_MEMORY_COST] / total[COUNTER_COST]);
    put_number(row, "remote_memory_share", traffic->remote_share);
    put_node(row, "busiest_node", traffic->busiest_node);
    put_number(row, "busiest_node_share", traffic->busiest_share);
    put_number(row, "memory_slowdown", traffic->slowdown);
    put_number(row, "gain_high", what_if->gain.share);
    put_number(row, "gain_high_s", what_if->gain.seconds);
}

static TextCell cell_known_percent(double share)
{
    return isnan(share) ? cell_figure(short_text("unknown")) : cell_percent(share);
}

static void add_cells(TextTable *table, const Model *model G_GNUC_UNUSED, const void *item)
{
    const WhatIf *what_if = item;
    text_table_add(table, "placement", cell_text(what_if->title));
    text_table_add(table, "remote", cell_known_percent(what_if->traffic.remote_share));
    text_table_add(table, "on the busiest node",
                   cell_known_percent(what_if->traffic.busiest_share));
    text_table_add(table, "gain at most", cell_text(what_if_describe_gain(what_if).text));
}

static void print(const Result *result, const Page *page)
{
    const Model *model = result->model;
    Verdict verdict = verdict_of(model);
    if (verdict.placement != PLACEMENT_REMOTE) {
        g_autofree char *sentence = verdict_describe_placement(&verdict);
        page_paragraph(page, "", "%s", sentence);
        fputc('\n', page->out);
    }
    result_print_table(result, 0, add_cells, page);
    fputc('\n', page->out);
    g_autofree char *limits = what_if_describe_limits(model);
    page_paragraph(page, "", "%s", limits);
}

const View view_what_if = {
    .name = "what-if",
    .help = "Other placements: their remote share, busiest node and gain",
    .details = WHAT_IF_DETAILS,
    .build = build,
    .writer = {put_row},
    .print = print,
};
