#include "cli/views/site_row.h"

#include <math.h>

#include "base/table.h"
#include "cli/output/fields.h"
#include "cli/views/spread.h"

enum { MAX_LISTED_LINES = 16, MAX_LISTED_STACKS = 256 };

static void put_frames(json_object *frames, const ModelLocation *location)
{
    for (size_t i = 0; i < MAX(location->frames.count, 1); i++) {
        ModelFrame frame = i < location->frames.count ? location->frames.at[i] : (ModelFrame){0};
        json_object *entry = append_object(frames);
        char address[24];
        g_snprintf(address, sizeof address, "0x%" G_GINT64_MODIFIER "x", location->address);
        put_text(entry, "function", frame.function);
        put_text(entry, "file", frame.file);
        put_number(entry, "line", frame.line > 0 ? (double)frame.line : NAN);
        put_text(entry, "module", location->module ? location->module->path : NULL);
        put_text(entry, "address", address);
    }
}

static void put_stacks(json_object *row, const ModelSite *site)
{
    json_object *stacks = put_list(row, "stacks");
    for (size_t i = 0; i < MIN(site->stacks.count, MAX_LISTED_STACKS); i++) {
        const SiteStack *stack = &site->stacks.at[i];
        json_object *entry = append_object(stacks);
        put_text(entry, "allocator", stack->allocator);
        put_number(entry, "allocations", stack->allocations);
        put_number(entry, "bytes", stack->bytes);
        put_weight(entry, &stack->weight);
        json_object *frames = put_list(entry, "frames");
        for (size_t k = 0; k < stack->locations.count; k++)
            put_frames(frames, stack->locations.at[k]);
    }
}

typedef struct {
    const ModelLine *line;
    const ModelThread *thread; /* the first, which did the most */
    double threads;
    double bytes;
    double unpinned_bytes;
    double inherited_samples;
    Weight weight;
} LineSum;

static int compare_sums(const void *left, const void *right)
{
    const LineSum *a = *(LineSum *const *)left;
    const LineSum *b = *(LineSum *const *)right;
    double keys[] = {b->weight.cost - a->weight.cost, b->weight.samples - a->weight.samples,
                     b->bytes - a->bytes, b->inherited_samples - a->inherited_samples};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (keys[i] != 0)
            return keys[i] > 0 ? 1 : -1;
    }
    return 0;
}

static GPtrArray *largest_sums(const Table *sums)
{
    GPtrArray *sorted = g_ptr_array_new();
    for (size_t i = 0; i < sums->count; i++)
        g_ptr_array_add(sorted, table_value(sums, i));
    g_ptr_array_sort(sorted, compare_sums);
    g_ptr_array_set_size(sorted, (int)MIN(sorted->len, MAX_LISTED_LINES));
    return sorted;
}

static void put_users(json_object *row, const ModelSite *site)
{
    size_t usage = 0;
    Table sums = table_make(sizeof(LineSum), &usage);
    for (size_t i = 0; i < site->users.count; i++) {
        const ModelLine *line = site->users.at[i].location->line;
        LineSum *sum = table_get(&sums, (Key){line->index});
        sum->line = line;
        weight_add(&sum->weight, &site->users.at[i].weight);
    }
    g_autoptr(GPtrArray) sorted = largest_sums(&sums);
    put_number(row, "access_sites", (double)sums.count);
    json_object *users = put_list(row, "users");
    for (guint i = 0; i < sorted->len; i++) {
        const LineSum *sum = sorted->pdata[i];
        json_object *entry = append_object(users);
        put_source(entry, sum->line->name, &sum->line->frame);
        put_weight(entry, &sum->weight);
    }
    table_clear(&sums);
}

static int compare_nodes(const void *a, const void *b)
{
    double left = get_number(*(json_object *const *)a, "node");
    double right = get_number(*(json_object *const *)b, "node");
    return (left > right) - (left < right);
}

static void put_toucher_nodes(json_object *entry, const ModelSite *site, const ModelLine *line)
{
    size_t usage = 0;
    Table sums = table_make(sizeof(LineSum), &usage);
    for (size_t i = 0; i < site->touchers.count; i++) {
        const SiteToucher *toucher = &site->touchers.at[i];
        if (toucher->location->line != line)
            continue;
        LineSum *sum = table_get(&sums, (Key){toucher->node});
        sum->bytes += toucher->bytes;
        sum->inherited_samples += toucher->inherited_samples;
    }
    json_object *nodes = put_list(entry, "nodes");
    for (size_t i = 0; i < sums.count; i++) {
        const LineSum *sum = table_value(&sums, i);
        json_object *node = append_object(nodes);
        put_node(node, "node", (uint16_t)table_key(&sums, i)->a);
        put_number(node, "bytes", sum->bytes);
        put_number(node, "inherited_samples", sum->inherited_samples);
    }
    json_object_array_sort(nodes, compare_nodes);
    table_clear(&sums);
}

static void put_touchers(json_object *row, const ModelSite *site)
{
    size_t usage = 0;
    Table sums = table_make(sizeof(LineSum), &usage);
    Table threads = table_make(sizeof(bool), &usage);
    for (size_t i = 0; i < site->touchers.count; i++) {
        const SiteToucher *toucher = &site->touchers.at[i];
        const ModelLine *line = toucher->location->line;
        LineSum *sum = table_get(&sums, (Key){line->index});
        bool *is_counted = table_get(&threads, (Key){line->index, toucher->thread->index});
        sum->line = line;
        sum->thread = sum->thread ? sum->thread : toucher->thread;
        sum->threads += !*is_counted;
        *is_counted = true;
        sum->bytes += toucher->bytes;
        sum->unpinned_bytes += toucher->unpinned_bytes;
        sum->inherited_samples += toucher->inherited_samples;
    }
    g_autoptr(GPtrArray) sorted = largest_sums(&sums);
    json_object *touches = put_list(row, "first_touches");
    for (guint i = 0; i < sorted->len; i++) {
        const LineSum *sum = sorted->pdata[i];
        json_object *entry = append_object(touches);
        put_source(entry, sum->line->name, &sum->line->frame);
        put_number(entry, "bytes", sum->bytes);
        put_number(entry, "unpinned_bytes", sum->unpinned_bytes);
        put_number(entry, "inherited_samples", sum->inherited_samples);
        put_number(entry, "threads", sum->threads);
        put_number(entry, "tid", sum->thread->tid);
        put_toucher_nodes(entry, site, sum->line);
    }
    table_clear(&sums);
    table_clear(&threads);
}

/* The matrix's sums by CPU node or by page node. */
static void put_margin(json_object *row, const char *key, const Matrix *matrix, bool by_cpu)
{
    size_t usage = 0;
    Table sums = table_make(sizeof(Weight), &usage);
    for (size_t i = 0; i < matrix->count; i++) {
        const MatrixCell *cell = &matrix->at[i];
        weight_add(table_get(&sums, (Key){by_cpu ? cell->cpu_node : cell->page_node}),
                   &cell->weight);
    }
    json_object *nodes = put_list(row, key);
    for (size_t i = 0; i < sums.count; i++) {
        const Weight *weight = table_value(&sums, i);
        json_object *node = append_object(nodes);
        put_node(node, "node", (uint16_t)table_key(&sums, i)->a);
        put_number(node, "samples", weight->samples);
        put_number(node, "cost", weight->cost);
    }
    json_object_array_sort(nodes, compare_nodes);
    table_clear(&sums);
}

static void put_placement(json_object *row, const ModelSite *site)
{
    put_margin(row, "cpu_nodes", &site->matrix, true);
    put_margin(row, "page_nodes", &site->matrix, false);
    put_matrix(row, "matrix", &site->matrix);
    json_object *nodes = put_list(row, "node_bytes");
    for (size_t i = 0; i < site->nodes.count; i++) {
        json_object *node = append_object(nodes);
        put_node(node, "node", site->nodes.at[i].node);
        put_number(node, "first_touch_bytes", site->nodes.at[i].touched_bytes);
        put_number(node, "resident_bytes", site->nodes.at[i].resident_bytes);
    }
    json_object *policies = put_list(row, "policies");
    for (size_t i = 0; i < site->policies.count; i++) {
        json_object *policy = append_object(policies);
        put_text(policy, "mode", site->policies.at[i].policy.mode_name);
        put_text(policy, "nodes", site->policies.at[i].policy.nodes);
        put_number(policy, "samples", site->policies.at[i].weight.samples);
    }
}

static void elaborate(const Model *model, json_object *row)
{
    const ModelSite *site = &model->sites.at[(size_t)get_number(row, "id")];
    put_touchers(row, site);
    put_users(row, site);
    put_placement(row, site);
    if (model->profiles.count > 1)
        put_spread(row, model, site->profiles.at, site->profiles.count);
    put_stacks(row, site);
}

void site_rows_build(const Model *model, Result *result)
{
    result->elaborate = elaborate;
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        json_object *row = result_add_row(result);
        put_number(row, "id", site->index);
        put_source(row, site->name, &site->frame);
        put_text(row, "module", site->module ? site->module->path : NULL);
        put_text(row, "kind", site_kind_name(site->kind));
        put_text(row, "allocator", site->allocator);
        put_number(row, "allocations", site->allocations);
        put_number(row, "bytes", site->bytes);
        put_number(row, "peak_bytes", site->peak_bytes);
        put_counters(row, model, &site->counters);
        put_number(row, "threads", (double)site->threads.count);
        put_number(row, "call_paths", (double)site->stacks.count);
        put_flag(row, "shared", site->is_shared);
        put_flag(row, "pool", site->is_pool);
        put_flag(row, "per_thread", site->is_per_thread);
        put_flag(row, "remembered", site->is_remembered);
        put_flag(row, "small_blocks", site->has_small_blocks);
    }
}

void site_rows_print_table(const Page *page, json_object *rows)
{
    static const TextColumn columns[] = {
        {"cost", "cost_share", CELL_PERCENT},
        {"remote", "remote_share", CELL_REMOTE_SHARE},
        {"samples", "samples", CELL_COUNT},
        {"size", "bytes", CELL_BYTES},
        {"allocation site", "name", CELL_TEXT},
        {"function", "function", CELL_TEXT, true},
        {"latency", "latency_mean", CELL_NUMBER, true},
        {"of stores", "store_share", CELL_PERCENT, true},
        {"kind", "kind", CELL_TEXT, true},
        {"blocks", "allocations", CELL_COUNT, true},
        {0},
    };
    page_table(page, columns, rows);
}
