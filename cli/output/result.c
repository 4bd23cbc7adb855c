#include "cli/output/result.h"

#include <string.h>

#include "analysis/replay/frames.h"
#include "base/error.h"
#include "base/safe_text.h"
#include "cli/output/fields.h"

enum { SCHEMA = 1, COMPACT = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE };

Result *result_new(const Model *model)
{
    Result *result = g_new0(Result, 1);
    result->summary = json_object_new_object();
    result->rows = json_object_new_array();
    result->model = model;
    return result;
}

void result_free(Result *result)
{
    if (!result)
        return;
    json_object_put(result->summary);
    json_object_put(result->rows);
    g_free(result);
}

json_object *result_add_row(Result *result)
{
    return append_object(result->rows);
}

json_object *result_full_row(const Result *result, size_t index)
{
    json_object *row = list_at(result->rows, index);
    if (!result->elaborate)
        return json_object_get(row);
    json_object *full = json_object_new_object();
    json_object_iter field;
    json_object_object_foreachC(row, field)
        json_object_object_add(full, field.key, json_object_get(field.val));
    result->elaborate(result->model, full);
    return full;
}

static void replace_rows(Result *result, const GPtrArray *kept)
{
    json_object *rows = json_object_new_array();
    for (guint i = 0; i < kept->len; i++)
        json_object_array_add(rows, json_object_get(kept->pdata[i]));
    json_object_put(result->rows);
    result->rows = rows;
}

void result_select(Result *result, GRegex *pattern)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (size_t i = 0; i < list_length(result->rows); i++) {
        json_object *row = list_at(result->rows, i);
        if (pattern_matches(pattern, get_text(row, "name")) ||
            pattern_matches(pattern, get_text(row, "function")) ||
            pattern_matches(pattern, get_text(row, "file")))
            g_ptr_array_add(kept, row);
    }
    replace_rows(result, kept);
}

typedef struct {
    const char *field;
    int direction; /* 1 rising, -1 falling, 0 by type */
} SortKey;

static int compare_rows(const void *left, const void *right, void *context)
{
    const SortKey *key = context;
    json_object *a = get_field(*(json_object *const *)left, key->field);
    json_object *b = get_field(*(json_object *const *)right, key->field);
    if (!a || !b)
        return !a - !b;
    if (json_object_is_type(a, json_type_string))
        return (key->direction < 0 ? -1 : 1) *
               CLAMP(strverscmp(json_object_get_string(a), json_object_get_string(b)), -1, 1);
    double x = json_object_get_double(a);
    double y = json_object_get_double(b);
    return (key->direction > 0 ? 1 : -1) * ((x > y) - (x < y));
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
    SortKey key = {field, (*field == '+') - (*field == '-')};
    key.field += key.direction != 0;
    json_object *first = list_at(result->rows, 0);
    json_object *value = NULL;
    if (first && (!json_object_object_get_ex(first, key.field, &value) || is_nested(value)))
        return refuse_sort(first, key.field, error);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (size_t i = 0; i < list_length(result->rows); i++)
        g_ptr_array_add(rows, list_at(result->rows, i));
    g_ptr_array_sort_with_data(rows, compare_rows, &key);
    replace_rows(result, rows);
    return true;
}

void result_limit(Result *result, size_t rows)
{
    size_t count = list_length(result->rows);
    if (rows >= count)
        return;
    json_object_array_del_idx(result->rows, rows, count - rows);
    result->omitted += count - rows;
}

json_object *result_to_json(const Result *result)
{
    json_object *whole = json_object_new_object();
    put_number(whole, "schema", SCHEMA);
    json_object_object_add(whole, "summary", json_object_get(result->summary));
    json_object *rows = put_list(whole, "rows");
    for (size_t i = 0; i < list_length(result->rows); i++)
        json_object_array_add(rows, result_full_row(result, i));
    return whole;
}

/* json-c leaves DEL and the C1 controls as they are, and a terminal obeys them. */
static void write_json_value(json_object *value, FILE *out)
{
    const unsigned char *text =
        (const unsigned char *)json_object_to_json_string_ext(value, COMPACT);
    while (*text) {
        size_t plain = strcspn((const char *)text, "\x7f\xc2");
        fwrite(text, 1, plain, out);
        text += plain;
        if (*text == 0xc2 && text[1] >= 0x80 && text[1] < 0xa0)
            text++;
        if (*text == 0xc2)
            fputc(*text++, out);
        else if (*text)
            fprintf(out, "\\u%04x", *text++);
    }
}

void result_write_json(const Result *result, FILE *out)
{
    fprintf(out, "{\"schema\": %d,\n \"summary\": ", SCHEMA);
    write_json_value(result->summary, out);
    fputs(",\n \"rows\": [", out);
    for (size_t i = 0; i < list_length(result->rows); i++) {
        g_autoptr(json_object) row = result_full_row(result, i);
        fputs(i > 0 ? ",\n  " : "\n  ", out);
        write_json_value(row, out);
    }
    fputs("\n]}\n", out);
}

static void write_csv_cell(json_object *value, FILE *out)
{
    if (!value)
        return;
    bool is_text = json_object_is_type(value, json_type_string);
    const char *raw =
        is_text ? json_object_get_string(value) : json_object_to_json_string_ext(value, COMPACT);
    if (!is_text && !is_nested(value)) {
        fputs(raw, out);
        return;
    }
    g_autofree char *text = safe_text_line(raw);
    const char *start = text + strspn(text, " ");
    bool is_formula = *start && strchr("=+-@", *start);
    bool is_quoted = is_formula || strpbrk(text, ",;\"");
    fputs(is_formula ? "\"'" : (is_quoted ? "\"" : ""), out);
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(is_quoted ? "\"" : "", out);
}

void result_write_csv(const Result *result, FILE *out)
{
    if (list_length(result->rows) == 0)
        return;
    /* CSV has no summary, and a prediction must never pass for a measurement. */
    bool is_prediction = get_field(result->summary, "prediction") != NULL;
    g_autoptr(json_object) first = result_full_row(result, 0);
    json_object_iter field;
    const char *separator = "";
    json_object_object_foreachC(first, field)
    {
        fprintf(out, "%s%s", separator, field.key);
        separator = ",";
    }
    fputs(is_prediction ? ",prediction\n" : "\n", out);
    for (size_t i = 0; i < list_length(result->rows); i++) {
        g_autoptr(json_object) row = result_full_row(result, i);
        separator = "";
        json_object_object_foreachC(first, field)
        {
            fputs(separator, out);
            write_csv_cell(get_field(row, field.key), out);
            separator = ",";
        }
        fputs(is_prediction ? ",true\n" : "\n", out);
    }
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
