/* --matrix: which node's CPUs use which node's memory, how far that is, and how full each is. */
#include <math.h>

#include "analysis/replay/node_map.h"
#include "cli/views/view.h"

enum { MOST_THREADS = 16, LABEL_WIDTH = 26, CELL_WIDTH = 8 };

static const char *kind_name(const Np__Node *node)
{
    static const char *const names[] = {"DRAM", "HBM", "expander"};
    return node ? names[node->kind] : NULL;
}

typedef struct {
    uint32_t distance; /* 0 for unknown */
    Weight weight;
} DistanceSum;

/* An array of DistanceSum by rising distance. */
static GArray *sum_by_distance(const Model *model)
{
    GArray *sums = g_array_new(FALSE, FALSE, sizeof(DistanceSum));
    for (size_t i = 0; i < model->matrix.count; i++) {
        const MatrixCell *cell = &model->matrix.at[i];
        uint32_t distance = model_distance(model, cell->cpu_node, cell->page_node);
        guint at = 0;
        while (at < sums->len && g_array_index(sums, DistanceSum, at).distance < distance)
            at++;
        if (at == sums->len || g_array_index(sums, DistanceSum, at).distance != distance)
            g_array_insert_vals(sums, at, &(DistanceSum){distance}, 1);
        weight_add(&g_array_index(sums, DistanceSum, at).weight, &cell->weight);
    }
    return sums;
}

/* A figure that is unknown is NAN. */
typedef struct {
    const char *kind;
    double capacity_bytes;
    double peak_bytes;
    double last_bytes;
} NodeFill;

static NodeFill fill_of(const Model *model, const NodePages *pages)
{
    bool was_looked_at = false;
    for (size_t i = 0; i < model->node_pages.count; i++)
        was_looked_at |= model->node_pages.at[i].peak_bytes > 0;
    const Np__Node *node = model_node(model, pages->node);
    return (NodeFill){kind_name(node), known_unless_zero(node ? (double)node->bytes : 0),
                      was_looked_at ? pages->peak_bytes : NAN,
                      was_looked_at ? pages->last_bytes : NAN};
}

static bool knows_migrations(const Model *model)
{
    return model->coverage.migrations != NP__COVERAGE__QUALITY__NONE && !model->prediction;
}

static double traffic_share(const Model *model, const Weight *weight)
{
    return weight->traffic / MAX(model->total.value[COUNTER_TRAFFIC], 1);
}

static void put_summary(json_object *summary, const Result *result)
{
    const Model *model = result->model;
    g_autoptr(GArray) sums = sum_by_distance(model);
    json_object *list = put_list(summary, "distances");
    for (guint i = 0; i < sums->len; i++) {
        const DistanceSum *sum = &g_array_index(sums, DistanceSum, i);
        json_object *entry = append_object(list);
        put_number(entry, "distance", known_unless_zero(sum->distance));
        put_weight(entry, &sum->weight);
        put_number(entry, "sample_share",
                   sum->weight.samples / model->total.value[COUNTER_SAMPLES]);
        put_number(entry, "traffic_share", traffic_share(model, &sum->weight));
    }
    list = put_list(summary, "node_pages");
    for (size_t i = 0; i < model->node_pages.count; i++) {
        const NodePages *pages = &model->node_pages.at[i];
        NodeFill fill = fill_of(model, pages);
        json_object *entry = append_object(list);
        put_node(entry, "node", pages->node);
        put_text(entry, "kind", fill.kind);
        put_number(entry, "capacity_bytes", fill.capacity_bytes);
        put_number(entry, "first_touch_bytes", pages->touched_bytes);
        put_number(entry, "peak_bytes", fill.peak_bytes);
        put_number(entry, "last_bytes", fill.last_bytes);
    }
    bool is_known = knows_migrations(model);
    put_number(summary, "migrated_pages", is_known ? model->migrated_pages : NAN);
    put_number(summary, "balancer_migrated_pages", is_known ? model->balancer_migrated_pages : NAN);
}

static void build(const Model *model, Result *result)
{
    for (size_t i = 0; i < model->matrix.count; i++)
        result_add(result, &model->matrix.at[i])->weight = model->matrix.at[i].weight;
    result_sort_by_cost(result);
}

static void put_cell(json_object *row, const Model *model, const void *item)
{
    const MatrixCell *cell = item;
    Place place = model_place(model, cell->cpu_node, cell->page_node);
    put_node(row, "cpu_node", cell->cpu_node);
    put_node(row, "page_node", cell->page_node);
    put_text(row, "place", counter_info[COUNTER_LOCAL + place].name);
    put_number(row, "distance",
               known_unless_zero(model_distance(model, cell->cpu_node, cell->page_node)));
    put_weight(row, &cell->weight);
    put_number(row, "traffic_share", traffic_share(model, &cell->weight));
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
        double traffic = 0;
        for (size_t k = 0; k < count; k++)
            traffic += cells[k].page_node == grid->nodes[i] ? cells[k].weight.traffic : 0;
        g_string_append_printf(line, "%*s", CELL_WIDTH,
                               traffic > 0 ? format_percent(traffic / total).text : ".");
    }
    fprintf(grid->page->out, "%-*s%s\n", LABEL_WIDTH, label, line->str);
}

static void print_by_cpu_node(const Grid *grid)
{
    const Matrix *matrix = &grid->model->matrix;
    print_grid_heading(grid, "of all traffic, pages on");
    for (size_t first = 0, end = 0; first < matrix->count; first = end) {
        uint16_t node = matrix->at[first].cpu_node;
        while (end < matrix->count && matrix->at[end].cpu_node == node)
            end++;
        g_autofree char *label = node == NODE_UNKNOWN ? g_strdup("unknown CPUs")
                                                      : g_strdup_printf("CPUs of node %u", node);
        print_grid_row(grid, label, matrix->at + first, end - first,
                       grid->model->total.value[COUNTER_TRAFFIC]);
    }
    fputc('\n', grid->page->out);
}

static int busier_first(const void *a, const void *b)
{
    double left = (*(const ModelThread *const *)a)->counters.value[COUNTER_TRAFFIC];
    double right = (*(const ModelThread *const *)b)->counters.value[COUNTER_TRAFFIC];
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
    print_grid_heading(grid, "of its traffic, pages on");
    for (guint i = 0; i < MIN(threads->len, MOST_THREADS); i++) {
        const ModelThread *thread = threads->pdata[i];
        g_autoptr(GString) label = g_string_new(NULL);
        g_string_printf(label, "thread %u", thread->tid);
        if (thread->main_node != NODE_UNKNOWN)
            g_string_append_printf(label, " on node %u", thread->main_node);
        print_grid_row(grid, label->str, thread->matrix.at, thread->matrix.count,
                       thread->counters.value[COUNTER_TRAFFIC]);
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

static void print_distances(const Model *model, const Page *page)
{
    g_autoptr(GArray) sums = sum_by_distance(model);
    g_autoptr(TextTable) table = text_table_new();
    for (guint i = 0; i < sums->len; i++) {
        const DistanceSum *sum = &g_array_index(sums, DistanceSum, i);
        double share = traffic_share(model, &sum->weight);
        text_table_begin_row(table);
        text_table_add(table, "distance", cell_number(known_unless_zero(sum->distance)));
        text_table_add(table, "samples", cell_count(sum->weight.samples));
        text_table_add(table, "traffic", cell_percent(share));
        text_table_add(table, "", cell_bar(share));
    }
    text_table_print(table, page);
}

static void print_pages(const Model *model, const Page *page)
{
    g_autoptr(TextTable) table = text_table_new();
    for (size_t i = 0; i < model->node_pages.count; i++) {
        const NodePages *pages = &model->node_pages.at[i];
        NodeFill fill = fill_of(model, pages);
        text_table_begin_row(table);
        text_table_add(table, "node", cell_number(node_number(pages->node)));
        text_table_add(table, "kind", cell_text(fill.kind));
        text_table_add_optional(table, "capacity", cell_bytes(fill.capacity_bytes));
        text_table_add(table, "first touched", cell_bytes(pages->touched_bytes));
        text_table_add_optional(table, "peak resident", cell_bytes(fill.peak_bytes));
        text_table_add_optional(table, "last resident", cell_bytes(fill.last_bytes));
    }
    text_table_print(table, page);
}

static void print(const Result *result, const Page *page)
{
    const Model *model = result->model;
    print_grids(model, page, print_by_cpu_node);
    print_grids(model, page, print_by_thread);
    print_distances(model, page);
    fputc('\n', page->out);
    print_pages(model, page);
    if (knows_migrations(model))
        page_paragraph(page, "", "%s pages of 4 KiB migrated, %s of them by the NUMA balancer.",
                       format_count(model->migrated_pages).text,
                       format_count(model->balancer_migrated_pages).text);
}

const View view_matrix = {
    .name = "matrix",
    .help = "CPU node against page node, distances, and pages per node",
    .build = build,
    .writer = {put_cell},
    .put_summary = put_summary,
    .hides_omitted = true,
    .print = print,
};
