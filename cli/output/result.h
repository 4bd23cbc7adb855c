/* The rows that a command shows. Each stands for a typed item, such as a site or a thread, from
 * which text, JSON and CSV are all written. */
#pragma once

#include "cli/output/fields.h"
#include "cli/output/text_table.h"

typedef enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV } ResultFormat;

typedef struct {
    const void *item; /* its type is the business of whoever fills the result */
    /* What --site searches. Any of them may be NULL. */
    const char *name;
    const char *variable;
    ModelFrame frame;
    Weight weight;
    bool has_too_few_samples; /* that went to memory */
} ResultRow;

typedef void PutItemFn(json_object *row, const Model *model, const void *item);

/* How an item becomes a row of JSON or CSV. All rows of a result get the same fields. */
typedef struct {
    PutItemFn *put;         /* the fields that --sort accepts */
    PutItemFn *put_details; /* NULL, or bulky ones that follow them */
} RowWriter;

typedef struct {
    const Model *model; /* or NULL */
    RowWriter writer;
    bool is_prediction;
    GArray *rows;   /* of ResultRow */
    size_t omitted; /* rows that a limit took away */
    /* NULL, or what the items point into, which is freed with the result. */
    void *data;
    GDestroyNotify free_data;
} Result;

Result *result_new(const Model *model, RowWriter writer);

/* Sets Result.data. */
void result_own(Result *result, void *data, GDestroyNotify free_data);

/* Each appends a row and returns it, for the caller to name. It lasts until the next is added. */
ResultRow *result_add(Result *result, const void *item);
ResultRow *result_add_weighted(Result *result, const void *item, const Weight *weight);
ResultRow *result_add_counted(Result *result, const void *item, const Counters *counters);

/* Names a row after an allocation site. */
void result_row_name_site(ResultRow *row, const ModelSite *site);

size_t result_count(const Result *result);
const ResultRow *result_row(const Result *result, size_t index);
const void *result_item(const Result *result, size_t index);

/* Keeps the rows whose name, variable, function or file matches. */
void result_select(Result *result, GRegex *pattern);

/* Costliest first. Rows of equal cost keep their order. */
void result_sort_by_cost(Result *result);
void result_sort_by_memory_cost(Result *result);

/* By a JSON field that the user names: numbers fall and text rises, and a leading "+" or "-" forces
 * rising or falling. */
bool result_sort(Result *result, const char *field, GError **error);

void result_limit(Result *result, size_t rows);

typedef void AddCellsFn(TextTable *table, const Model *model, const void *item);

/* The rows from `first` on as a table, or a sentence where there are none. */
void result_print_table(const Result *result, size_t first, AddCellsFn *add_cells,
                        const Page *page);

/* {"schema": 1, "summary": ..., "rows": ...} */
void result_write_json(const Result *result, json_object *summary, FILE *out);

/* Lists and objects in a row become JSON text. Text that a spreadsheet would run gets a "'". */
void result_write_csv(const Result *result, FILE *out);

bool result_parse_format(const char *text, ResultFormat *format, GError **error);

void result_free(Result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result, result_free)
