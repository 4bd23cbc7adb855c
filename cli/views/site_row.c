#include "cli/views/site_row.h"

#include "cli/output/shares.h"
#include "cli/views/site_lines.h"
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
        put_number(entry, "line", known_unless_zero(frame.line));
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

static void put_users(json_object *row, const ModelSite *site)
{
    g_autoptr(GArray) lines = site_using_lines(site);
    put_number(row, "access_sites", lines->len);
    json_object *users = put_list(row, "users");
    for (guint i = 0; i < MIN(lines->len, MAX_LISTED_LINES); i++) {
        const UsingLine *user = &g_array_index(lines, UsingLine, i);
        json_object *entry = append_object(users);
        put_source(entry, user->line->name, &user->line->frame);
        put_weight(entry, &user->weight);
    }
}

static void put_toucher(json_object *entry, const TouchingLine *toucher)
{
    put_source(entry, toucher->line->name, &toucher->line->frame);
    put_number(entry, "bytes", toucher->bytes);
    put_number(entry, "unpinned_bytes", toucher->unpinned_bytes);
    put_number(entry, "inherited_samples", toucher->inherited_samples);
    put_number(entry, "remote_cost", toucher->remote_cost);
    put_number(entry, "threads", g_hash_table_size(toucher->threads));
    put_number(entry, "tid", toucher->thread->tid);
    json_object *nodes = put_list(entry, "nodes");
    for (guint i = 0; i < toucher->nodes->len; i++) {
        const NodeSum *sum = &g_array_index(toucher->nodes, NodeSum, i);
        json_object *node = append_object(nodes);
        put_node(node, "node", sum->node);
        put_number(node, "bytes", sum->bytes);
        put_number(node, "inherited_samples", sum->samples);
    }
}

static void put_touchers(json_object *row, const ModelSite *site)
{
    g_autoptr(GArray) lines = site_touching_lines(site);
    json_object *touches = put_list(row, "first_touches");
    for (guint i = 0; i < MIN(lines->len, MAX_LISTED_LINES); i++)
        put_toucher(append_object(touches), &g_array_index(lines, TouchingLine, i));
}

static void put_margin(json_object *row, const char *key, const Matrix *matrix, MatrixAxis axis)
{
    g_autoptr(GArray) sums = node_sums_of_matrix(matrix, axis);
    json_object *nodes = put_list(row, key);
    for (guint i = 0; i < sums->len; i++) {
        const NodeSum *sum = &g_array_index(sums, NodeSum, i);
        json_object *node = append_object(nodes);
        put_node(node, "node", sum->node);
        put_number(node, "samples", sum->samples);
        put_number(node, "cost", sum->cost);
    }
}

static void put_placement(json_object *row, const ModelSite *site)
{
    put_margin(row, "cpu_nodes", &site->matrix, BY_CPU_NODE);
    put_margin(row, "page_nodes", &site->matrix, BY_PAGE_NODE);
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

void site_row_put_details(json_object *row, const Model *model, const void *item)
{
    const ModelSite *site = item;
    put_touchers(row, site);
    put_users(row, site);
    put_placement(row, site);
    put_site_spread(row, model, site);
    put_stacks(row, site);
}

void site_row_put(json_object *row, const Model *model, const void *item)
{
    const ModelSite *site = item;
    put_number(row, "id", site->index);
    put_source(row, site->name, &site->frame);
    put_text(row, "module", site->module ? site->module->path : NULL);
    put_text(row, "variable", site->variable);
    json_object *through = put_list(row, "through");
    for (size_t i = 0; i < site->through.count; i++)
        append_text(through, site->through.at[i].function);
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

void site_rows_build(const Model *model, Result *result)
{
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        result_row_name_site(result_add_counted(result, site, &site->counters), site);
    }
}

void site_row_add_cells(TextTable *table, const Model *model, const void *item)
{
    const ModelSite *site = item;
    const Counters *counters = &site->counters;
    add_cost_cells(table, model, counters);
    text_table_add(table, "samples", cell_count(counters->value[COUNTER_SAMPLES]));
    text_table_add(table, "size", cell_bytes(site->bytes));
    text_table_add(table, "allocation site", cell_text(site->label));
    text_table_add_optional(table, "function", cell_text(site->frame.function));
    text_table_add_optional(table, "latency", cell_number(latencies_of(counters).mean));
    text_table_add_optional(table, "of stores", cell_percent(store_share(model, counters)));
    text_table_add_optional(table, "kind", cell_text(site_kind_name(site->kind)));
    text_table_add_optional(table, "blocks", cell_count(site->allocations));
}

bool site_row_is_trivial(const void *item)
{
    const double notable_bytes = 1 << 20;
    const double *value = ((const ModelSite *)item)->counters.value;
    return value[COUNTER_SAMPLES] == 0 && value[COUNTER_FIRST_TOUCH_BYTES] < notable_bytes;
}
