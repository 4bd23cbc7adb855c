#include "web/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"

const char *const cell_weight_names[] = {
    "samples", "cost", "remote_cost", "memory_cost", "waiting_cost", "unplaced_memory_cost", NULL};

/* As it lies in the table. */
typedef struct {
    CellKey key;
    double values[];
} Cell;
G_STATIC_ASSERT(sizeof(CellKey) == sizeof(Key));

struct Cells {
    const CellLayout *layout;
    size_t width;
    size_t usage;
    Table table;
};

Cells *cells_new(const CellLayout *layout)
{
    Cells *cells = g_new0(Cells, 1);
    cells->layout = layout;
    cells->width = layout->values ? g_strv_length((char **)layout->values) : CELL_COUNTERS_WIDTH;
    cells->table = table_make(cells->width * sizeof(double), &cells->usage);
    return cells;
}

double *cells_at(Cells *cells, CellKey key)
{
    return table_get(&cells->table, (Key){key.key[0], key.key[1], key.key[2], key.slice});
}

static Cell *cell_at(const Cells *cells, size_t index)
{
    return (Cell *)table_key(&cells->table, index);
}

void cells_add(Cells *sum, const Cells *part)
{
    for (size_t index = 0; index < part->table.count; index++) {
        const Cell *cell = cell_at(part, index);
        double *values = cells_at(sum, cell->key);
        for (size_t i = 0; i < sum->width; i++)
            values[i] += cell->values[i];
    }
}

void cell_set_counters(double *cell, const Counters *counters)
{
    memcpy(cell, counters->value, sizeof counters->value);
    cell[CELL_P50] = counters_latency_quantile(counters, 0.5);
    cell[CELL_P99] = counters_latency_quantile(counters, 0.99);
}

void cell_add_weight(double *cell, const Weight *weight)
{
    cell[CELL_SAMPLES] += weight->samples;
    cell[CELL_COST] += weight->cost;
    cell[CELL_REMOTE_COST] += weight->remote_cost;
    cell[CELL_MEMORY_COST] += weight->memory_cost;
    cell[CELL_WAITING_COST] += weight->waiting_cost;
    cell[CELL_UNPLACED_MEMORY_COST] += weight->unplaced_memory_cost;
}

/* In this order the columns compress best. */
static int compare_cells(const void *a, const void *b)
{
    const CellKey *left = *(const CellKey *const *)a;
    const CellKey *right = *(const CellKey *const *)b;
    for (size_t i = 0; i < CELL_KEYS; i++) {
        if (left->key[i] != right->key[i])
            return left->key[i] < right->key[i] ? -1 : 1;
    }
    return (left->slice > right->slice) - (left->slice < right->slice);
}

/* Columns count through the slice, the keys and then the values. */
static const char *column_name(const CellLayout *layout, size_t column)
{
    static const char *const extras[] = {"taken", "latency_p50", "latency_p99"};
    if (column <= CELL_KEYS)
        return column == 0 ? "slice" : layout->keys[column - 1];
    size_t value = column - CELL_KEYS - 1;
    if (layout->values)
        return layout->values[value];
    return value < COUNTER_COUNT ? counter_info[value].name : extras[value - COUNTER_COUNT];
}

static double column_value(const Cell *cell, size_t column)
{
    if (column <= CELL_KEYS)
        return column == 0 ? cell->key.slice : cell->key.key[column - 1];
    return cell->values[column - CELL_KEYS - 1];
}

/* A sum of squares only shapes an interval, and its last digits would not compress. */
static void append_value(GString *text, double value, bool is_rough)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (value >= 0 && value <= 9 && value == floor(value))
        g_string_append_c(text, (char)('0' + (int)value));
    else
        g_string_append(text, g_ascii_formatd(digits, sizeof digits, is_rough ? "%.5g" : "%.17g",
                                              isfinite(value) ? value : 0));
}

/* Ready-made text, since a json-c object for each of millions of numbers would take gigabytes. */
static json_object *column_to_json(Cell *const *rows, size_t count, size_t column, bool is_rough)
{
    GString *text = g_string_new("[");
    for (size_t row = 0; row < count; row++) {
        append_value(text, column_value(rows[row], column), is_rough);
        g_string_append_c(text, row + 1 < count ? ',' : ']');
    }
    json_object *list = json_object_new_array();
    json_object_set_serializer(list, json_object_userdata_to_json_string,
                               g_string_free(text, false), json_object_free_userdata);
    return list;
}

json_object *cells_to_json(const Cells *cells)
{
    size_t count = cells->table.count;
    g_autofree Cell **rows = g_new(Cell *, count + 1);
    for (size_t i = 0; i < count; i++)
        rows[i] = cell_at(cells, i);
    qsort(rows, count, sizeof *rows, compare_cells);

    json_object *columns = json_object_new_object();
    for (size_t column = 0; column < 1 + CELL_KEYS + cells->width; column++) {
        size_t row = 0;
        while (row < count && column_value(rows[row], column) == 0)
            row++;
        if (row == count)
            continue;
        const char *name = column_name(cells->layout, column);
        bool is_rough = name == counter_info[COUNTER_COST_SQUARES].name ||
                        name == counter_info[COUNTER_MEMORY_COST_SQUARES].name;
        json_object_object_add(columns, name, column_to_json(rows, count, column, is_rough));
    }
    json_object *table = json_object_new_object();
    json_object_object_add(table, "rows", json_object_new_uint64(count));
    json_object_object_add(table, "columns", columns);
    return table;
}

void cells_free(Cells *cells)
{
    if (!cells)
        return;
    table_clear(&cells->table);
    g_free(cells);
}
