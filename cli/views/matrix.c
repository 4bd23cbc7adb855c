/* --matrix: which node's CPUs use which node's memory, how far that is, and how full each is. */
#include <math.h>

#include "analysis/replay/node_map.h"
#include "base/table.h"
#include "cli/output/fields.h"
#include "cli/views/view.h"

enum { MOST_THREADS = 16, LABEL_WIDTH = 26, CELL_WIDTH = 8 };

static const char *kind_name(const Np__Node *node)
{
    static const char *const names[] = {"DRAM", "HBM", "expander"};
    return node ? names[node->kind] : NULL;
}

static int compare_distances(const void *a, const void *b)
{
    double left = get_number(*(json_object *const *)a, "distance");
    double right = get_number(*(json_object *const *)b, "distance");
    return (left > right) - (left < right);
}

static void put_distances(json_object *summary, const Model *model)
{
    size_t usage = 0;
    Table sums = table_make(sizeof(Weight), &usage);
    for (size_t i = 0; i < model->matrix.count; i++) {
        const MatrixCell *cell = &model->matrix.at[i];
        uint32_t distance = model_distance(model, cell->cpu_node, cell->page_node);
        weight_add(table_get(&sums, (Key){distance}), &cell->weight);
    }
    json_object *list = put_list(summary, "distances");
    for (size_t i = 0; i < sums.count; i++) {
        const Weight *weight = table_value(&sums, i);
        uint32_t distance = table_key(&sums, i)->a;
        json_object *entry = append_object(list);
        put_number(entry, "distance", distance > 0 ? (double)distance : NAN);
        put_weight(entry, weight);
        put_number(entry, "sample_share", weight->samples / model->total.value[COUNTER_SAMPLES]);
    }
    json_object_array_sort(list, compare_distances);
    table_clear(&sums);
}

static void put_pages(json_object *summary, const Model *model)
{
    bool was_looked_at = false;
    for (size_t i = 0; i < model->node_pages.count; i++)
        was_looked_at |= model->node_pages.at[i].peak_bytes > 0;
    json_object *list = put_list(summary, "node_pages");
    for (size_t i = 0; i < model->node_pages.count; i++) {
        const NodePages *pages = &model->node_pages.at[i];
        const Np__Node *node = model_node(model, pages->node);
        json_object *entry = append_object(list);
        put_node(entry, "node", pages->node);
        put_text(entry, "kind", kind_name(node));
        put_number(entry, "capacity_bytes", node && node->bytes > 0 ? (double)node->bytes : NAN);
        put_number(entry, "first_touch_bytes", pages->touched_bytes);
        put_number(entry, "peak_bytes", was_looked_at ? pages->peak_bytes : NAN);
        put_number(entry, "last_bytes", was_looked_at ? pages->last_bytes : NAN);
    }
    bool is_known = model->coverage.migrations != NP__COVERAGE__QUALITY__NONE && !model->prediction;
    put_number(summary, "migrated_pages", is_known ? model->migrated_pages : NAN);
    put_number(summary, "balancer_migrated_pages", is_known ? model->balancer_migrated_pages : NAN);
}

static void build(const Model *model, Result *result)
{
    for (size_t i = 0; i < model->matrix.count; i++) {
        const MatrixCell *cell = &model->matrix.at[i];
        uint32_t distance = model_distance(model, cell->cpu_node, cell->page_node);
        Place place = model_place(model, cell->cpu_node, cell->page_node);
        json_object *row = result_add_row(result);
        put_node(row, "cpu_node", cell->cpu_node);
        put_node(row, "page_node", cell->page_node);
        put_text(row, "place", counter_info[COUNTER_LOCAL + place].name);
        put_number(row, "distance", distance > 0 ? (double)distance : NAN);
        put_weight(row, &cell->weight);
    }
    result_sort(result, "cost", NULL);
    put_distances(result->summary, model);
    put_pages(result->summary, model);
}

/* The nodes that ran a sample or hold a sampled page, and "unknown" where samples have it. */
static GArray *column_nodes(const Model *model)
{
    bool is_used[MAX_NODES + 1] = {0};
    for (size_t i = 0; i < model->matrix.count; i++) {
        const MatrixCell *cell = &model->matrix.at[i];
        is_used[MIN(cell->page_node, MAX_NODES)] = true;
        if (cell->cpu_node != NODE_UNKNOWN)
            is_used[cell->cpu_node] = true;
    }
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    for (unsigned node = 0; node <= MAX_NODES; node++) {
        if (is_used[node])
            g_array_append_vals(nodes, &(uint16_t){node < MAX_NODES ? node : NODE_UNKNOWN}, 1);
    }
    return nodes;
}

typedef struct {
    const Model *model;
    const Page *page;
    const uint16_t *nodes;
    size_t count;
} Grid;

static void print_grid_heading(const Grid *grid, const char *title)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%-*s", LABEL_WIDTH, title);
    for (size_t i = 0; i < grid->count; i++) {
        const Np__Node *node = model_node(grid->model, grid->nodes[i]);
        static const char *const words[] = {"node", "HBM", "exp."};
        g_autofree char *name =
            grid->nodes[i] == NODE_UNKNOWN
                ? g_strdup("unknown")
                : g_strdup_printf("%s %u", words[node ? node->kind : 0], grid->nodes[i]);
        g_string_append_printf(line, "%*s", CELL_WIDTH, name);
    }
    page_heading(grid->page, "%s", line->str);
}

static void print_grid_row(const Grid *grid, const char *label, const MatrixCell *cells,
                           size_t count, double total)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < grid->count; i++) {
        double samples = 0;
        for (size_t k = 0; k < count; k++)
            samples += cells[k].page_node == grid->nodes[i] ? cells[k].weight.samples : 0;
        g_string_append_printf(line, "%*s", CELL_WIDTH,
                               samples > 0 ? format_percent(samples / total).text : ".");
    }
    fprintf(grid->page->out, "%-*s%s\n", LABEL_WIDTH, label, line->str);
}

static void print_by_cpu_node(const Grid *grid)
{
    const Matrix *matrix = &grid->model->matrix;
    print_grid_heading(grid, "of all samples, pages on");
    for (size_t first = 0, end = 0; first < matrix->count; first = end) {
        uint16_t node = matrix->at[first].cpu_node;
        while (end < matrix->count && matrix->at[end].cpu_node == node)
            end++;
        g_autofree char *label = node == NODE_UNKNOWN ? g_strdup("unknown CPUs")
                                                      : g_strdup_printf("CPUs of node %u", node);
        print_grid_row(grid, label, matrix->at + first, end - first,
                       grid->model->total.value[COUNTER_SAMPLES]);
    }
    fputc('\n', grid->page->out);
}

static int busier_first(const void *a, const void *b)
{
    double left = (*(const ModelThread *const *)a)->counters.value[COUNTER_SAMPLES];
    double right = (*(const ModelThread *const *)b)->counters.value[COUNTER_SAMPLES];
    return (left < right) - (left > right);
}

static void print_by_thread(const Grid *grid)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (size_t i = 0; i < grid->model->threads.count; i++) {
        if (grid->model->threads.at[i].matrix.count > 0)
            g_ptr_array_add(threads, &grid->model->threads.at[i]);
    }
    g_ptr_array_sort(threads, busier_first);
    print_grid_heading(grid, "of its samples, pages on");
    for (guint i = 0; i < MIN(threads->len, MOST_THREADS); i++) {
        const ModelThread *thread = threads->pdata[i];
        g_autoptr(GString) label = g_string_new(NULL);
        g_string_printf(label, "thread %u", thread->tid);
        if (thread->main_node != NODE_UNKNOWN)
            g_string_append_printf(label, " on node %u", thread->main_node);
        print_grid_row(grid, label->str, thread->matrix.at, thread->matrix.count,
                       thread->counters.value[COUNTER_SAMPLES]);
    }
    if (threads->len > MOST_THREADS)
        page_paragraph(grid->page, "", "%u more threads; choose some with --thread.",
                       threads->len - MOST_THREADS);
    fputc('\n', grid->page->out);
}

/* A wide machine takes several grids, each with the columns that fit. */
static void print_grids(const Model *model, const Page *page, void (*print_grid)(const Grid *))
{
    g_autoptr(GArray) nodes = column_nodes(model);
    size_t fitting = (size_t)(page->width - LABEL_WIDTH) / CELL_WIDTH;
    for (size_t first = 0; model->matrix.count > 0 && first < nodes->len; first += fitting)
        print_grid(&(Grid){model, page, &g_array_index(nodes, uint16_t, first),
                           MIN(fitting, nodes->len - first)});
}

static void print(const Model *model, const Result *result, const Page *page)
{
    static const TextColumn distances[] = {
        {"distance", "distance", CELL_NUMBER},
        {"samples", "samples", CELL_COUNT},
        {"share", "sample_share", CELL_PERCENT},
        {"", "sample_share", CELL_BAR},
        {0},
    };
    static const TextColumn pages[] = {
        {"node", "node", CELL_NUMBER},
        {"kind", "kind", CELL_TEXT},
        {"capacity", "capacity_bytes", CELL_BYTES, true},
        {"first touched", "first_touch_bytes", CELL_BYTES},
        {"peak resident", "peak_bytes", CELL_BYTES, true},
        {"last resident", "last_bytes", CELL_BYTES, true},
        {0},
    };
    json_object *summary = result->summary;
    print_grids(model, page, print_by_cpu_node);
    print_grids(model, page, print_by_thread);
    page_table(page, distances, get_field(summary, "distances"));
    fputc('\n', page->out);
    page_table(page, pages, get_field(summary, "node_pages"));
    if (get_field(summary, "migrated_pages"))
        page_paragraph(page, "", "%s pages of 4 KiB migrated, %s of them by the NUMA balancer.",
                       format_count(get_number(summary, "migrated_pages")).text,
                       format_count(get_number(summary, "balancer_migrated_pages")).text);
}

const View view_matrix = {
    .name = "matrix",
    .help = "CPU node against page node, distances, and pages per node",
    .build = build,
    .print = print,
};
