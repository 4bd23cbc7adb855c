#include "cli/output/result.h"

#include <string.h>

#include "analysis/replay/frames.h"
#include "base/error.h"

Result *result_new(const Model *model, RowWriter writer)
{
    Result *result = g_new(Result, 1);
    *result = (Result){model, writer, .is_prediction = model && model->prediction,
                       .rows = g_array_new(FALSE, FALSE, sizeof(ResultRow))};
    return result;
}

void result_own(Result *result, void *data, GDestroyNotify free_data)
{
    result->data = data;
    result->free_data = free_data;
}

void result_free(Result *result)
{
    if (!result)
        return;
    if (result->data)
        result->free_data(result->data);
    g_array_unref(result->rows);
    g_free(result);
}

ResultRow *result_add(Result *result, const void *item)
{
    g_array_append_vals(result->rows, &(ResultRow){item}, 1);
    return &g_array_index(result->rows, ResultRow, result->rows->len - 1);
}

ResultRow *result_add_weighted(Result *result, const void *item, const Weight *weight)
{
    ResultRow *row = result_add(result, item);
    row->weight = *weight;
    row->has_too_few_samples = weight_memory_samples(weight) < ENOUGH_SAMPLES;
    return row;
}

ResultRow *result_add_counted(Result *result, const void *item, const Counters *counters)
{
    ResultRow *row = result_add(result, item);
    row->weight = counters_weight(counters);
    row->has_too_few_samples =
        counters_remote_memory_share(counters).effective_samples < ENOUGH_SAMPLES;
    return row;
}

void result_row_name_site(ResultRow *row, const ModelSite *site)
{
    row->name = site->name;
    row->variable = site->variable;
    row->frame = site->frame;
}

size_t result_count(const Result *result)
{
    return result->rows->len;
}

const ResultRow *result_row(const Result *result, size_t index)
{
    return &g_array_index(result->rows, ResultRow, index);
}

const void *result_item(const Result *result, size_t index)
{
    return result_row(result, index)->item;
}

void result_select(Result *result, GRegex *pattern)
{
    guint kept = 0;
    for (size_t i = 0; i < result_count(result); i++) {
        const ResultRow *row = result_row(result, i);
        if (pattern_matches(pattern, row->name) || pattern_matches(pattern, row->variable) ||
            pattern_matches(pattern, row->frame.function) ||
            pattern_matches(pattern, row->frame.file))
            g_array_index(result->rows, ResultRow, kept++) = *row;
    }
    g_array_set_size(result->rows, kept);
}

static int costliest_first(const void *a, const void *b)
{
    double left = ((const ResultRow *)a)->weight.cost;
    double right = ((const ResultRow *)b)->weight.cost;
    return (left < right) - (left > right);
}

void result_sort_by_cost(Result *result)
{
    g_array_sort(result->rows, costliest_first);
}

static int most_memory_cost_first(const void *a, const void *b)
{
    double left = ((const ResultRow *)a)->weight.memory_cost;
    double right = ((const ResultRow *)b)->weight.memory_cost;
    return (left < right) - (left > right);
}

void result_sort_by_memory_cost(Result *result)
{
    g_array_sort(result->rows, most_memory_cost_first);
}

typedef struct {
    ResultRow row;
    json_object *key; /* NULL for null, which sorts last */
} KeyedRow;

static void keyed_row_clear(void *keyed)
{
    json_object_put(((KeyedRow *)keyed)->key);
}

/* `context` points to the direction: 1 rising, -1 falling, 0 by type. */
static int compare_keys(const void *left, const void *right, void *context)
{
    int direction = *(const int *)context;
    json_object *a = ((const KeyedRow *)left)->key;
    json_object *b = ((const KeyedRow *)right)->key;
    if (!a || !b)
        return !a - !b;
    if (json_object_is_type(a, json_type_string))
        return (direction < 0 ? -1 : 1) *
               CLAMP(strverscmp(json_object_get_string(a), json_object_get_string(b)), -1, 1);
    double x = json_object_get_double(a);
    double y = json_object_get_double(b);
    return (direction > 0 ? 1 : -1) * ((x > y) - (x < y));
}

static bool is_nested(json_object *value)
{
    return json_object_is_type(value, json_type_array) ||
           json_object_is_type(value, json_type_object);
}

static bool refuse_sort(json_object *row, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    json_object_iter field;
    json_object_object_foreachC(row, field)
    {
        if (!is_nested(field.val))
            g_string_append_printf(names, " %s", field.key);
    }
    return error_set(error, ERROR_USAGE, "this view cannot sort by '%s'.\n  Its fields are:%s",
                     name, names->str);
}

bool result_sort(Result *result, const char *field, GError **error)
{
    int direction = (*field == '+') - (*field == '-');
    const char *name = field + (direction != 0);
    g_autoptr(GArray) keyed = g_array_new(FALSE, FALSE, sizeof(KeyedRow));
    g_array_set_clear_func(keyed, keyed_row_clear);
    for (size_t i = 0; i < result_count(result); i++) {
        g_autoptr(json_object) fields = json_object_new_object();
        result->writer.put(fields, result->model, result_item(result, i));
        json_object *key = NULL;
        if (!json_object_object_get_ex(fields, name, &key) || is_nested(key))
            return refuse_sort(fields, name, error);
        g_array_append_vals(keyed, &(KeyedRow){*result_row(result, i), json_object_get(key)}, 1);
    }
    g_array_sort_with_data(keyed, compare_keys, &direction);
    for (guint i = 0; i < keyed->len; i++)
        g_array_index(result->rows, ResultRow, i) = g_array_index(keyed, KeyedRow, i).row;
    return true;
}

void result_limit(Result *result, size_t rows)
{
    if (rows >= result_count(result))
        return;
    result->omitted += result_count(result) - rows;
    g_array_set_size(result->rows, (guint)rows);
}

void result_print_table(const Result *result, size_t first, AddCellsFn *add_cells, const Page *page)
{
    g_autoptr(TextTable) table = text_table_new();
    for (size_t i = first; i < result_count(result); i++) {
        text_table_begin_row(table);
        add_cells(table, result->model, result_item(result, i));
    }
    text_table_print(table, page);
    if (first >= result_count(result))
        page_paragraph(page, "", "There is no row to show.");
}

bool result_parse_format(const char *text, ResultFormat *format, GError **error)
{
    static const char *const names[] = {"text", "json", "csv"};
    for (ResultFormat i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_str_equal(text ? text : "text", names[i])) {
            *format = i;
            return true;
        }
    }
    return error_set(error, ERROR_USAGE, "there is no format '%s'.\n  Use text, json or csv", text);
}
