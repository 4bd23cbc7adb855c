/* --parts: which thread uses which part of an allocation, and where that part lives. */
#include "cli/views/node_sums.h"
#include "cli/views/view.h"

enum { MOST_THREADS = 24, LABEL_WIDTH = 28 };

static void put_parts(json_object *entry, const char *key, const float *parts)
{
    json_object *list = put_list(entry, key);
    for (size_t part = 0; part < SITE_PARTS; part++)
        append_number(list, parts[part]);
}

static bool has_parts(const SiteThread *user)
{
    for (size_t part = 0; part < SITE_PARTS; part++) {
        if (site_thread_part(user, part) > 0)
            return true;
    }
    return false;
}

static void put_details(json_object *row, const Model *model, const void *item)
{
    const ModelSite *site = item;
    json_object *threads = put_list(row, "threads");
    for (size_t i = 0; i < site->threads.count; i++) {
        const SiteThread *user = &site->threads.at[i];
        if (!has_parts(user))
            continue;
        json_object *entry = append_object(threads);
        put_thread(entry, model, user->thread);
        put_node(entry, "node", user->thread->main_node);
        json_object *samples = put_list(entry, "samples");
        for (size_t part = 0; part < SITE_PARTS; part++)
            append_number(samples, site_thread_part(user, part));
    }
    json_object *nodes = put_list(row, "page_nodes");
    for (size_t i = 0; i < site->node_parts.count; i++) {
        json_object *entry = append_object(nodes);
        put_node(entry, "node", site->node_parts.at[i].node);
        put_parts(entry, "samples", site->node_parts.at[i].samples);
        put_parts(entry, "first_touch_bytes", site->node_parts.at[i].touched_bytes);
    }
}

static void put_site(json_object *row, const Model *model, const void *item)
{
    const ModelSite *site = item;
    put_number(row, "id", site->index);
    put_source(row, site->name, &site->frame);
    put_number(row, "allocations", site->allocations);
    put_number(row, "bytes", site->bytes);
    put_counters(row, model, &site->counters);
}

static void build(const Model *model, Result *result)
{
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        if (site->node_parts.count > 0 && site->threads.count > 0)
            result_row_name_site(result_add_counted(result, site, &site->counters), site);
    }
}

static void print_heat(const Page *page, const SiteThread *user)
{
    static const char *const shades[2][5] = {{" ", ".", ":", "*", "#"},
                                             {" ", "\u2591", "\u2592", "\u2593", "\u2588"}};
    double most = 1;
    for (size_t part = 0; part < SITE_PARTS; part++)
        most = MAX(most, site_thread_part(user, part));
    g_autoptr(GString) label = g_string_new(NULL);
    g_string_printf(label, "   thread %u", user->thread->tid);
    if (user->thread->main_node != NODE_UNKNOWN)
        g_string_append_printf(label, " on node %u", user->thread->main_node);
    fprintf(page->out, "%-*s |", LABEL_WIDTH, label->str);
    for (size_t part = 0; part < SITE_PARTS; part++) {
        double heat = site_thread_part(user, part) / most;
        fputs(shades[g_get_charset(NULL) != 0][heat > 0 ? 1 + (int)(heat * 3.999) : 0], page->out);
    }
    fputs("|\n", page->out);
}

static double amount_in(const SiteNodeParts *node, size_t part, NodeMeasure measure)
{
    return measure == BY_BYTES ? node->touched_bytes[part] : node->samples[part];
}

/* For each part, the node that has three quarters of it. */
static void print_nodes(const Page *page, const char *label, const ModelSite *site,
                        NodeMeasure measure)
{
    char strip[SITE_PARTS + 1] = {0};
    bool has_any = false;
    for (size_t part = 0; part < SITE_PARTS; part++) {
        double total = 0;
        for (size_t i = 0; i < site->node_parts.count; i++)
            total += amount_in(&site->node_parts.at[i], part, measure);
        strip[part] = total > 0 ? '*' : ' ';
        has_any |= total > 0;
        for (size_t i = 0; total > 0 && i < site->node_parts.count; i++) {
            const SiteNodeParts *node = &site->node_parts.at[i];
            if (amount_in(node, part, measure) >= 0.75 * total)
                strip[part] = node_symbol(node->node == NODE_UNKNOWN ? -1 : node->node);
        }
    }
    if (has_any)
        fprintf(page->out, "%-*s |%s|\n", LABEL_WIDTH, label, strip);
}

static int in_order_of_appearance(const void *a, const void *b)
{
    uint32_t left = ((const SiteThread *)a)->thread->index;
    uint32_t right = ((const SiteThread *)b)->thread->index;
    return (left > right) - (left < right);
}

static void print_site(const Page *page, const Model *model, const ModelSite *site)
{
    page_heading(page, "%s: %s, %s of the cost, remote share %s", site->label,
                 format_bytes(site->bytes).text,
                 format_percent(counters_cost_share(&site->counters, &model->total).value).text,
                 format_remote_share(&site->counters).text);
    SiteThread shown[MOST_THREADS];
    size_t count = 0;
    for (size_t i = 0; i < site->threads.count; i++) {
        if (has_parts(&site->threads.at[i]) && count++ < MOST_THREADS)
            shown[count - 1] = site->threads.at[i];
    }
    qsort(shown, MIN(count, MOST_THREADS), sizeof *shown, in_order_of_appearance);
    for (size_t i = 0; i < MIN(count, MOST_THREADS); i++)
        print_heat(page, &shown[i]);
    if (count > MOST_THREADS)
        page_paragraph(page, "   ", "%zu more threads", count - MOST_THREADS);
    print_nodes(page, "   lives on node", site, BY_SAMPLES);
    print_nodes(page, "   first touched on node", site, BY_BYTES);
    fputc('\n', page->out);
}

static void print(const Result *result, const Page *page)
{
    if (result_count(result) == 0) {
        page_paragraph(page, "", "No sample lies in a block of known extent.");
        return;
    }
    for (size_t i = 0; i < result_count(result); i++)
        print_site(page, result->model, result_item(result, i));
    page_paragraph(page, "",
                   "Each strip runs from a block's first byte to its last. A * stands for "
                   "several nodes. Choose a site with --site NAME.");
}

const View view_parts = {
    .name = "parts",
    .help = "Which thread uses which part of an array, and where it lives",
    .details = DETAIL_PARTS,
    .text_rows = 3,
    .build = build,
    .writer = {put_site, put_details},
    .print = print,
};
