#include "web/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/table.h"

const char *const cell_weight_names[] = {
    "samples", "cost", "remote_cost", "memory_cost", "waiting_cost", "unplaced_memory_cost",
    "traffic", NULL};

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

static Key table_key_of(CellKey key)
{
    return (Key){key.key[0], key.key[1], key.key[2], key.slice};
}

double *cells_at(Cells *cells, CellKey key)
{
    return table_get(&cells->table, table_key_of(key));
}

void cells_prefetch(const CellPlace *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_prefetch_slot(&places[i].cells->table, table_key_of(places[i].key));
    for (size_t i = 0; i < count; i++)
        table_prefetch_cell(&places[i].cells->table, table_key_of(places[i].key));
}

void cells_at_many(Cells *cells, const CellKey *keys, size_t count, double **values)
{
    Key table_keys[TABLE_MAX_LANES];
    void *found[TABLE_MAX_LANES];
    memcpy(table_keys, keys, count * sizeof *keys);
    table_get_many(&cells->table, table_keys, count, found);
    for (size_t i = 0; i < count; i++)
        values[i] = found[i];
}

static Cell *cell_at(const Cells *cells, size_t index)
{
    return (Cell *)table_key(&cells->table, index);
}

static void add_cells(Cells *sum, const Cells *part, bool keeps_keys)
{
    for (size_t index = 0; index < part->table.count; index++) {
        const Cell *cell = cell_at(part, index);
        double *values =
            cells_at(sum, keeps_keys ? cell->key : (CellKey){.slice = cell->key.slice});
        for (size_t i = 0; i < sum->width; i++)
            values[i] += cell->values[i];
    }
}

void cells_add(Cells *sum, const Cells *part)
{
    add_cells(sum, part, true);
}

void cells_add_by_slice(Cells *sum, const Cells *part)
{
    add_cells(sum, part, false);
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
    cell[CELL_TRAFFIC] += weight->traffic;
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

/* Most of the millions of values are whole, for which printf would take the most time of a page. */
static void append_whole(GString *text, uint64_t value)
{
    char digits[20];
    size_t at = sizeof digits;
    do {
        digits[--at] = (char)('0' + value % 10);
        value /= 10;
    } while (value > 0);
    g_string_append_len(text, digits + at, (gssize)(sizeof digits - at));
}

/* A sum of squares only shapes an interval, and its last digits would not compress. */
static void append_value(GString *text, double value, bool is_rough)
{
    const double most_exact = 0x1p53;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (!(value >= 0 && value <= (is_rough ? 0x1p63 : most_exact) && value == floor(value))) {
        g_string_append(text, g_ascii_dtostr(digits, sizeof digits, isfinite(value) ? value : 0));
        return;
    }
    uint64_t whole = (uint64_t)value;
    unsigned exponent = 0;
    for (; is_rough && whole >= 100000; exponent++)
        whole = (whole + 5) / 10;
    append_whole(text, whole);
    if (exponent > 0)
        append_whole(g_string_append_c(text, 'e'), exponent);
}

/* Ready-made text, since a json-c object for each of millions of numbers would take gigabytes. */
static json_object *text_to_json(GString *text)
{
    json_object *list = json_object_new_array();
    text->str[text->len - 1] = ']';
    json_object_set_serializer(list, json_object_userdata_to_json_string,
                               g_string_free(text, false), json_object_free_userdata);
    return list;
}

/* What is to become of a column. */
typedef struct {
    const char *name;
    bool is_used;
    bool is_rough;
    const char *same_as; /* the name of an earlier column with the same values, or NULL */
    GString *text;
} Column;

static bool columns_are_equal(const Cells *cells, size_t a, size_t b)
{
    for (size_t row = 0; row < cells->table.count; row++) {
        if (column_value(cell_at(cells, row), a) != column_value(cell_at(cells, row), b))
            return false;
    }
    return true;
}

static void plan_columns(const Cells *cells, Column *columns, size_t count)
{
    for (size_t row = 0; row < cells->table.count; row++) {
        for (size_t i = 0; i < count; i++)
            columns[i].is_used |= column_value(cell_at(cells, row), i) != 0;
    }
    for (size_t i = 0; i < count; i++) {
        Column *column = &columns[i];
        if (!column->is_used)
            continue;
        column->name = column_name(cells->layout, i);
        column->is_rough = column->name == counter_info[COUNTER_COST_SQUARES].name ||
                           column->name == counter_info[COUNTER_MEMORY_COST_SQUARES].name;
        for (size_t earlier = 0; earlier < i && !column->same_as; earlier++) {
            if (columns[earlier].text && columns[earlier].is_rough == column->is_rough &&
                columns_are_equal(cells, earlier, i))
                column->same_as = columns[earlier].name;
        }
        column->text = column->same_as ? NULL : g_string_new("[");
    }
}

json_object *cells_to_json(const Cells *cells)
{
    size_t count = cells->table.count;
    g_autofree Cell **rows = g_new(Cell *, count + 1);
    for (size_t i = 0; i < count; i++)
        rows[i] = cell_at(cells, i);
    qsort(rows, count, sizeof *rows, compare_cells);

    size_t column_count = 1 + CELL_KEYS + cells->width;
    g_autofree Column *columns = g_new0(Column, column_count);
    plan_columns(cells, columns, column_count);
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < column_count; i++) {
            if (!columns[i].text)
                continue;
            append_value(columns[i].text, column_value(rows[row], i), columns[i].is_rough);
            g_string_append_c(columns[i].text, ',');
        }
    }

    json_object *table = json_object_new_object();
    put_number(table, "rows", (double)count);
    json_object *named = put_object(table, "columns");
    for (const Column *column = columns; column < columns + column_count; column++) {
        if (column->same_as)
            put_text(named, column->name, column->same_as);
        else if (column->text)
            json_object_object_add(named, column->name, text_to_json(column->text));
    }
    return table;
}

void cells_free(Cells *cells)
{
    if (!cells)
        return;
    table_clear(&cells->table);
    g_free(cells);
}
