/* --by-access-site and --by-first-touch: source lines, and the data that each deals with. */
#include <math.h>

#include "cli/views/site_lines.h"
#include "cli/views/view.h"

/* The allocation site that takes most of a line's samples or first touches. */
typedef struct {
    const ModelSite *site;
    double most;
    const ModelSite *current;
    double amount;
} MainSite;

/* Sites must come one after the other. */
static void offer(MainSite *main, const ModelSite *site, double amount)
{
    main->amount = amount + (main->current == site ? main->amount : 0);
    main->current = site;
    if (main->amount > main->most) {
        main->most = main->amount;
        main->site = site;
    }
}

static void put_line(json_object *row, const Model *model, const ModelLine *line,
                     const Counters *counters)
{
    put_number(row, "id", line->index);
    put_source(row, line->name, &line->frame);
    put_text(row, "module", line->module ? line->module->path : NULL);
    put_counters(row, model, counters);
}

static void put_main_site(json_object *row, const MainSite *main, double total)
{
    put_text(row, "main_alloc_site", main->site ? main->site->name : NULL);
    put_number(row, "main_alloc_site_share", main->most / total);
}

static TextCell cell_main_site(const MainSite *main)
{
    return cell_text(main->site ? main->site->label : NULL);
}

static void add_line_row(Result *result, const void *item, const ModelLine *line,
                         const Counters *counters)
{
    ResultRow *row = result_add_counted(result, item, counters);
    row->name = line->name;
    row->frame = line->frame;
}

typedef struct {
    const ModelLine *line;
    MainSite main;
} AccessRow;

static void build_accesses(const Model *model, Result *result)
{
    AccessRow *rows = g_new0(AccessRow, model->lines.count + 1);
    result_own(result, rows, g_free);
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        for (size_t k = 0; k < site->users.count; k++)
            offer(&rows[site->users.at[k].location->line->index].main, site,
                  site->users.at[k].weight.samples);
    }
    for (size_t i = 0; i < model->lines.count; i++) {
        const ModelLine *line = rows[i].line = &model->lines.at[i];
        if (line->counters.value[COUNTER_SAMPLES] > 0)
            add_line_row(result, &rows[i], line, &line->counters);
    }
}

static void put_access(json_object *row, const Model *model, const void *item)
{
    const AccessRow *access = item;
    put_line(row, model, access->line, &access->line->counters);
    put_main_site(row, &access->main, access->line->counters.value[COUNTER_SAMPLES]);
}

static void add_access_cells(TextTable *table, const Model *model, const void *item)
{
    const AccessRow *access = item;
    const Counters *counters = &access->line->counters;
    Latencies latencies = latencies_of(counters);
    add_cost_cells(table, model, counters);
    text_table_add(table, "samples", cell_count(counters->value[COUNTER_SAMPLES]));
    text_table_add(table, "access site", cell_text(access->line->name));
    text_table_add(table, "mostly in", cell_main_site(&access->main));
    text_table_add_optional(table, "latency", cell_number(latencies.mean));
    text_table_add_optional(table, "p50", cell_number(latencies.p50));
    text_table_add_optional(table, "p99", cell_number(latencies.p99));
    text_table_add_optional(table, "of stores", cell_percent(store_share(model, counters)));
    text_table_add_optional(table, "function", cell_text(access->line->frame.function));
    text_table_add_optional(table, "stores", cell_of_samples(counters, COUNTER_STORES));
    if (model->is_hardware)
        text_table_add_optional(table, "missed", cell_of_samples(counters, COUNTER_LEVEL_MEMORY));
    text_table_add_optional(table, "HBM", cell_of_samples(counters, COUNTER_HBM_LOCAL));
    text_table_add_optional(table, "unplaced", cell_of_samples(counters, COUNTER_UNPLACED));
}

static void print_accesses(const Result *result, const Page *page)
{
    result_print_table(result, 0, add_access_cells, page);
}

typedef struct {
    TouchingLine sum; /* over all sites; without a line where it touched nothing */
    MainSite main;
} TouchRow;

/* What a first touch costs is what is later spent on its pages. */
static Counters touch_counters(const TouchRow *touch)
{
    const ModelLine *line = touch->sum.line;
    Counters counters = line->placed ? *line->placed : (Counters){0};
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        if (counter_info[counter].unit == UNIT_BYTES)
            counters.value[counter] = line->counters.value[counter];
    }
    return counters;
}

static double touched_bytes(const TouchRow *touch)
{
    return touch->sum.line ? touch->sum.line->counters.value[COUNTER_FIRST_TOUCH_BYTES] : 0;
}

static int most_bytes_first(const void *a, const void *b)
{
    return (touched_bytes(a) < touched_bytes(b)) - (touched_bytes(a) > touched_bytes(b));
}

static void touch_row_clear(void *touch)
{
    touching_line_clear(&((TouchRow *)touch)->sum);
}

static void build_touches(const Model *model, Result *result)
{
    GArray *rows = g_array_new(FALSE, TRUE, sizeof(TouchRow));
    g_array_set_clear_func(rows, touch_row_clear);
    g_array_set_size(rows, (guint)model->lines.count);
    result_own(result, rows, (GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        for (size_t k = 0; k < site->touchers.count; k++) {
            const SiteToucher *toucher = &site->touchers.at[k];
            TouchRow *touch = &g_array_index(rows, TouchRow, toucher->location->line->index);
            touching_line_add(&touch->sum, toucher);
            offer(&touch->main, site, toucher->bytes);
        }
    }
    g_array_sort(rows, most_bytes_first);
    for (guint i = 0; i < rows->len; i++) {
        const TouchRow *touch = &g_array_index(rows, TouchRow, i);
        if (!touch->sum.line)
            continue;
        Counters counters = touch_counters(touch);
        add_line_row(result, touch, touch->sum.line, &counters);
    }
    result_sort_by_cost(result);
}

static void put_touch(json_object *row, const Model *model, const void *item)
{
    const TouchRow *touch = item;
    Counters counters = touch_counters(touch);
    guint threads = g_hash_table_size(touch->sum.threads);
    put_line(row, model, touch->sum.line, &counters);
    put_main_site(row, &touch->main, touched_bytes(touch));
    put_number(row, "threads", threads);
    put_number(row, "tid", threads == 1 ? (double)touch->sum.thread->tid : NAN);
    json_object *nodes = put_list(row, "nodes");
    for (guint i = 0; i < touch->sum.nodes->len; i++) {
        const NodeSum *sum = &g_array_index(touch->sum.nodes, NodeSum, i);
        json_object *node = append_object(nodes);
        put_node(node, "node", sum->node);
        put_number(node, "bytes", sum->bytes);
    }
    g_autofree char *words = node_sums_describe(touch->sum.nodes, BY_BYTES);
    put_text(row, "placed_on", words);
}

static void add_touch_cells(TextTable *table, const Model *model, const void *item)
{
    const TouchRow *touch = item;
    Counters counters = touch_counters(touch);
    g_autofree char *nodes = node_sums_describe(touch->sum.nodes, BY_BYTES);
    add_cost_cells(table, model, &counters);
    text_table_add(table, "touched", cell_bytes(touched_bytes(touch)));
    text_table_add(table, "threads", cell_count(g_hash_table_size(touch->sum.threads)));
    text_table_add(table, "first touch", cell_text(touch->sum.line->name));
    text_table_add(table, "placed on", cell_text(nodes));
    text_table_add_optional(table, "mostly of", cell_main_site(&touch->main));
    text_table_add_optional(table, "unpinned",
                            cell_bytes(counters.value[COUNTER_UNPINNED_FIRST_TOUCH_BYTES]));
    text_table_add_optional(table, "function", cell_text(touch->sum.line->frame.function));
}

static void print_touches(const Result *result, const Page *page)
{
    if (result_count(result) == 0) {
        page_paragraph(page, "", "No page was first touched during the recording.");
        return;
    }
    result_print_table(result, 0, add_touch_cells, page);
    page_paragraph(page, "",
                   "The cost is that of all later accesses to the pages that a line placed.");
}

const View view_access_sites = {
    .name = "by-access-site",
    .help = "The lines that load and store",
    .text_rows = 20,
    .build = build_accesses,
    .writer = {put_access},
    .print = print_accesses,
};

const View view_first_touches = {
    .name = "by-first-touch",
    .help = "The lines that place pages, by touching them first",
    .text_rows = 20,
    .details = DETAIL_PLACED,
    .build = build_touches,
    .writer = {put_touch},
    .print = print_touches,
};
