/* --by-access-site and --by-first-touch: source lines, and the data that each deals with. */
#include <math.h>

#include "base/table.h"
#include "cli/output/fields.h"
#include "cli/views/site_row.h"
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

static json_object *add_row(const Model *model, Result *result, const ModelLine *line,
                            const Counters *counters, const MainSite *main, double total)
{
    json_object *row = result_add_row(result);
    put_number(row, "id", line->index);
    put_source(row, line->name, &line->frame);
    put_text(row, "module", line->module ? line->module->path : NULL);
    put_counters(row, model, counters);
    put_text(row, "main_alloc_site", main->site ? main->site->name : NULL);
    put_number(row, "main_alloc_site_share", total > 0 ? main->most / total : NAN);
    return row;
}

static void build_accesses(const Model *model, Result *result)
{
    g_autofree MainSite *mains = g_new0(MainSite, model->lines.count + 1);
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        for (size_t k = 0; k < site->users.count; k++)
            offer(&mains[site->users.at[k].location->line->index], site,
                  site->users.at[k].weight.samples);
    }
    for (size_t i = 0; i < model->lines.count; i++) {
        double samples = model->lines.at[i].counters.value[COUNTER_SAMPLES];
        if (samples > 0)
            add_row(model, result, &model->lines.at[i], &model->lines.at[i].counters, &mains[i],
                    samples);
    }
}

static void print_accesses(const Model *model G_GNUC_UNUSED, const Result *result, const Page *page)
{
    static const TextColumn columns[] = {
        {"cost", "cost_share", CELL_PERCENT},
        {"remote", "remote_share", CELL_REMOTE_SHARE},
        {"samples", "samples", CELL_COUNT},
        {"access site", "name", CELL_TEXT},
        {"mostly in", "main_alloc_site", CELL_TEXT},
        {"latency", "latency_mean", CELL_NUMBER, true},
        {"p50", "latency_p50", CELL_NUMBER, true},
        {"p99", "latency_p99", CELL_NUMBER, true},
        {"of stores", "store_share", CELL_PERCENT, true},
        {"function", "function", CELL_TEXT, true},
        {"stores", "stores", CELL_OF_SAMPLES, true},
        {"memory", "level_memory", CELL_OF_SAMPLES, true},
        {"HBM", "hbm_local", CELL_OF_SAMPLES, true},
        {"unplaced", "unplaced", CELL_OF_SAMPLES, true},
        {0},
    };
    page_table(page, columns, result->rows);
}

typedef struct {
    MainSite main;
    double threads;
    const ModelThread *thread;
    GArray *nodes; /* SiteNode, by rising node */
} Touched;

static void add_bytes(Touched *touched, uint16_t node, double bytes)
{
    if (!touched->nodes)
        touched->nodes = g_array_new(FALSE, FALSE, sizeof(SiteNode));
    guint at = 0;
    while (at < touched->nodes->len && g_array_index(touched->nodes, SiteNode, at).node < node)
        at++;
    if (at == touched->nodes->len || g_array_index(touched->nodes, SiteNode, at).node != node)
        g_array_insert_vals(touched->nodes, at, &(SiteNode){node}, 1);
    g_array_index(touched->nodes, SiteNode, at).touched_bytes += bytes;
}

static Touched *gather_touches(const Model *model)
{
    Touched *lines = g_new0(Touched, model->lines.count + 1);
    size_t usage = 0;
    Table threads = table_make(sizeof(bool), &usage);
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        for (size_t k = 0; k < site->touchers.count; k++) {
            const SiteToucher *toucher = &site->touchers.at[k];
            uint32_t line = toucher->location->line->index;
            bool *is_counted = table_get(&threads, (Key){line, toucher->thread->index});
            lines[line].threads += !*is_counted;
            *is_counted = true;
            lines[line].thread = toucher->thread;
            offer(&lines[line].main, site, toucher->bytes);
            add_bytes(&lines[line], toucher->node, toucher->bytes);
        }
    }
    table_clear(&threads);
    return lines;
}

static void build_touches(const Model *model, Result *result)
{
    g_autofree Touched *lines = gather_touches(model);
    for (size_t i = 0; i < model->lines.count; i++) {
        g_autoptr(GArray) by_node = lines[i].nodes;
        const ModelLine *line = &model->lines.at[i];
        if (!by_node)
            continue;
        /* What a first touch costs is what is later spent on its pages. */
        Counters counters = line->placed ? *line->placed : (Counters){0};
        for (Counter bytes = COUNTER_FIRST_TOUCH_BYTES; bytes <= COUNTER_UNPINNED_FIRST_TOUCH_BYTES;
             bytes++)
            counters.value[bytes] = line->counters.value[bytes];
        json_object *row = add_row(model, result, line, &counters, &lines[i].main,
                                   line->counters.value[COUNTER_FIRST_TOUCH_BYTES]);
        put_number(row, "threads", lines[i].threads);
        put_number(row, "tid", lines[i].threads == 1 ? (double)lines[i].thread->tid : NAN);
        json_object *nodes = put_list(row, "nodes");
        for (guint k = 0; k < by_node->len; k++) {
            json_object *node = append_object(nodes);
            put_node(node, "node", g_array_index(by_node, SiteNode, k).node);
            put_number(node, "bytes", g_array_index(by_node, SiteNode, k).touched_bytes);
        }
        g_autofree char *words = describe_nodes(nodes, "bytes");
        put_text(row, "placed_on", words);
    }
    result_sort(result, "first_touch_bytes", NULL);
    result_sort(result, "cost", NULL);
}

static void print_touches(const Model *model G_GNUC_UNUSED, const Result *result, const Page *page)
{
    static const TextColumn columns[] = {
        {"cost", "cost_share", CELL_PERCENT},
        {"remote", "remote_share", CELL_REMOTE_SHARE},
        {"touched", "first_touch_bytes", CELL_BYTES},
        {"threads", "threads", CELL_COUNT},
        {"first touch", "name", CELL_TEXT},
        {"placed on", "placed_on", CELL_TEXT},
        {"mostly of", "main_alloc_site", CELL_TEXT, true},
        {"unpinned", "unpinned_first_touch_bytes", CELL_BYTES, true},
        {"function", "function", CELL_TEXT, true},
        {0},
    };
    if (list_length(result->rows) == 0) {
        page_paragraph(page, "", "No page was first touched during the recording.");
        return;
    }
    page_table(page, columns, result->rows);
    page_paragraph(page, "",
                   "The cost is that of all later accesses to the pages that a line placed.");
}

const View view_access_sites = {
    .name = "by-access-site",
    .help = "The lines that load and store",
    .text_rows = 20,
    .build = build_accesses,
    .print = print_accesses,
};

const View view_first_touches = {
    .name = "by-first-touch",
    .help = "The lines that place pages, by touching them first",
    .text_rows = 20,
    .details = DETAIL_PLACED,
    .build = build_touches,
    .print = print_touches,
};
