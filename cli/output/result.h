/* What a view produces: a summary and rows, from which text, JSON and CSV derive. */
#pragma once

#include <json.h>
#include <stdio.h>

#include "analysis/model/model.h"

typedef enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV } ResultFormat;

typedef struct {
    json_object *summary; /* an object */
    json_object *rows;    /* an array of objects, all with the same fields */
    size_t omitted;       /* rows that a limit took away */
    /* Adds a row's bulky fields when it is written, so that they are never all in memory. */
    void (*elaborate)(const Model *model, json_object *row);
    const Model *model;
} Result;

/* With an empty summary and no rows. */
Result *result_new(const Model *model);

/* Appends an empty row, which the result owns. */
json_object *result_add_row(Result *result);

/* A row with its bulky fields, for json_object_put(). The model must still exist. */
json_object *result_full_row(const Result *result, size_t index);

/* Keeps the rows whose name, function or file matches. */
void result_select(Result *result, GRegex *pattern);

/* By a field of the rows: numbers fall and text rises, and a leading "+" or "-" forces rising or
 * falling. */
bool result_sort(Result *result, const char *field, GError **error);
void result_limit(Result *result, size_t rows);

/* {"schema": 1, "summary": ..., "rows": ...}, for json_object_put(). */
json_object *result_to_json(const Result *result);

void result_write_json(const Result *result, FILE *out);

/* Lists and objects in a row become JSON text. Text that a spreadsheet would run gets a "'". */
void result_write_csv(const Result *result, FILE *out);

bool result_parse_format(const char *text, ResultFormat *format, GError **error);

void result_free(Result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result, result_free)
