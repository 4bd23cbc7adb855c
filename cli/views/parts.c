/* --parts: which thread uses which part of an allocation, and where that part lives. */
#include "cli/output/fields.h"
#include "cli/views/view.h"

enum { MOST_THREADS = 24, LABEL_WIDTH = 28 };

static void put_parts(json_object *entry, const char *key, const float *parts)
{
    json_object *list = put_list(entry, key);
    for (size_t part = 0; part < SITE_PARTS; part++)
        append_number(list, parts[part]);
}

static int compare_ids(const void *a, const void *b)
{
    double left = get_number(*(json_object *const *)a, "id");
    double right = get_number(*(json_object *const *)b, "id");
    return (left > right) - (left < right);
}

static void elaborate(const Model *model, json_object *row)
{
    const ModelSite *site = &model->sites.at[(size_t)get_number(row, "id")];
    json_object *threads = put_list(row, "threads");
    for (size_t i = 0; i < site->threads.count; i++) {
        const SiteThread *user = &site->threads.at[i];
        if (!user->parts)
            continue;
        json_object *entry = append_object(threads);
        put_thread(entry, model, user->thread);
        put_node(entry, "node", user->thread->main_node);
        put_parts(entry, "samples", user->parts);
    }
    json_object *nodes = put_list(row, "page_nodes");
    for (size_t i = 0; i < site->node_parts.count; i++) {
        json_object *entry = append_object(nodes);
        put_node(entry, "node", site->node_parts.at[i].node);
        put_parts(entry, "samples", site->node_parts.at[i].samples);
        put_parts(entry, "first_touch_bytes", site->node_parts.at[i].touched_bytes);
    }
}

static void build(const Model *model, Result *result)
{
    result->elaborate = elaborate;
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        if (site->node_parts.count == 0 || site->threads.count == 0)
            continue;
        json_object *row = result_add_row(result);
        put_number(row, "id", site->index);
        put_source(row, site->name, &site->frame);
        put_number(row, "allocations", site->allocations);
        put_number(row, "bytes", site->bytes);
        put_counters(row, model, &site->counters);
    }
}

static double part_of(json_object *entry, const char *key, size_t part)
{
    return json_object_get_double(list_at(get_field(entry, key), part));
}

static void print_heat(const Page *page, json_object *thread)
{
    static const char *const shades[2][5] = {{" ", ".", ":", "*", "#"},
                                             {" ", "\u2591", "\u2592", "\u2593", "\u2588"}};
    double most = 1;
    for (size_t part = 0; part < SITE_PARTS; part++)
        most = MAX(most, part_of(thread, "samples", part));
    g_autoptr(GString) label = g_string_new(NULL);
    g_string_printf(label, "   thread %.0f", get_number(thread, "tid"));
    if (get_field(thread, "node"))
        g_string_append_printf(label, " on node %.0f", get_number(thread, "node"));
    fprintf(page->out, "%-*s |", LABEL_WIDTH, label->str);
    for (size_t part = 0; part < SITE_PARTS; part++) {
        double heat = part_of(thread, "samples", part) / most;
        fputs(shades[g_get_charset(NULL) != 0][heat > 0 ? 1 + (int)(heat * 3.999) : 0], page->out);
    }
    fputs("|\n", page->out);
}

/* For each part, the node that has three quarters of it. */
static void print_nodes(const Page *page, const char *label, json_object *nodes, const char *key)
{
    char strip[SITE_PARTS + 1] = {0};
    bool has_any = false;
    for (size_t part = 0; part < SITE_PARTS; part++) {
        double total = 0;
        for (size_t i = 0; i < list_length(nodes); i++)
            total += part_of(list_at(nodes, i), key, part);
        strip[part] = total > 0 ? '*' : ' ';
        has_any |= total > 0;
        for (size_t i = 0; total > 0 && i < list_length(nodes); i++) {
            json_object *node = list_at(nodes, i);
            if (part_of(node, key, part) >= 0.75 * total)
                strip[part] =
                    node_symbol(get_field(node, "node") ? (int)get_number(node, "node") : -1);
        }
    }
    if (has_any)
        fprintf(page->out, "%-*s |%s|\n", LABEL_WIDTH, label, strip);
}

static void print_site(const Page *page, json_object *row)
{
    json_object *threads = get_field(row, "threads");
    size_t count = list_length(threads);
    page_heading(page, "%s: %s, %s of the cost, remote share %s", get_text(row, "name"),
                 format_bytes(get_number(row, "bytes")).text,
                 format_percent(get_number(row, "cost_share")).text, format_remote_share(row).text);
    if (count > MOST_THREADS)
        json_object_array_del_idx(threads, MOST_THREADS, count - MOST_THREADS);
    json_object_array_sort(threads, compare_ids);
    for (size_t i = 0; i < list_length(threads); i++)
        print_heat(page, list_at(threads, i));
    if (count > MOST_THREADS)
        page_paragraph(page, "   ", "%zu more threads", count - MOST_THREADS);
    print_nodes(page, "   lives on node", get_field(row, "page_nodes"), "samples");
    print_nodes(page, "   first touched on node", get_field(row, "page_nodes"),
                "first_touch_bytes");
    fputc('\n', page->out);
}

static void print(const Model *model G_GNUC_UNUSED, const Result *result, const Page *page)
{
    if (list_length(result->rows) == 0) {
        page_paragraph(page, "", "No sample lies in a block of known extent.");
        return;
    }
    for (size_t i = 0; i < list_length(result->rows); i++) {
        g_autoptr(json_object) row = result_full_row(result, i);
        print_site(page, row);
    }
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
    .print = print,
};
