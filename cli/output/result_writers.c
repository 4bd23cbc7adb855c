/* Writes a result as JSON or CSV. */
#include <string.h>

#include "base/safe_text.h"
#include "cli/output/result.h"

enum { SCHEMA = 1, COMPACT = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE };

/* One row at a time is turned into JSON, so that the bulky fields are never all in memory. */
static json_object *full_row(const Result *result, size_t index)
{
    json_object *row = json_object_new_object();
    result->writer.put(row, result->model, result_item(result, index));
    if (result->writer.put_details)
        result->writer.put_details(row, result->model, result_item(result, index));
    return row;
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

void result_write_json(const Result *result, json_object *summary, FILE *out)
{
    fprintf(out, "{\"schema\": %d,\n \"summary\": ", SCHEMA);
    write_json_value(summary, out);
    fputs(",\n \"rows\": [", out);
    for (size_t i = 0; i < result_count(result); i++) {
        g_autoptr(json_object) row = full_row(result, i);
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
    if (!is_text && *raw != '[' && *raw != '{') {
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

static void write_csv_line(json_object *row, bool is_heading, FILE *out)
{
    const char *separator = "";
    json_object_iter field;
    json_object_object_foreachC(row, field)
    {
        fputs(separator, out);
        if (is_heading)
            fputs(field.key, out);
        else
            write_csv_cell(field.val, out);
        separator = ",";
    }
    fputc('\n', out);
}

void result_write_csv(const Result *result, FILE *out)
{
    for (size_t i = 0; i < result_count(result); i++) {
        g_autoptr(json_object) row = full_row(result, i);
        /* CSV has no summary, and a prediction must never pass for a measurement. */
        if (result->is_prediction)
            put_flag(row, "prediction", true);
        if (i == 0)
            write_csv_line(row, true, out);
        write_csv_line(row, false, out);
    }
}
