/* --by-field: for each array of structs, the fields that its cost falls on. */
#include <math.h>

#include "cli/views/view.h"

typedef struct {
    const ModelSite *site;
    const ModelField *field; /* NULL for the site's samples whose field is unknown */
    Weight weight;
} FieldRow;

/* Every member of a Weight is a sum. */
static void weight_subtract(Weight *rest, const Weight *part)
{
    for (size_t i = 0; i < sizeof *rest / sizeof(double); i++)
        ((double *)rest)[i] = MAX(((double *)rest)[i] - ((const double *)part)[i], 0);
}

static void add_rows_of(const ModelSite *site, GArray *rows)
{
    FieldRow rest = {site, NULL, counters_weight(&site->counters)};
    for (size_t i = 0; i < site->fields.count; i++) {
        FieldRow row = {site, site->fields.at[i].field, site->fields.at[i].weight};
        weight_subtract(&rest.weight, &row.weight);
        g_array_append_val(rows, row);
    }
    if (site->fields.count > 0 && rest.weight.samples > 0)
        g_array_append_val(rows, rest);
}

static void build(const Model *model, Result *result)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(FieldRow));
    result_own(result, rows, (GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < model->sites.count; i++)
        add_rows_of(&model->sites.at[i], rows);
    for (guint i = 0; i < rows->len; i++) {
        const FieldRow *row = &g_array_index(rows, FieldRow, i);
        result_row_name_site(result_add_weighted(result, row, &row->weight), row->site);
    }
    result_sort_by_cost(result);
}

/* A field of the struct that the row belongs to. */
static const ModelField *struct_of(const FieldRow *row)
{
    return row->field ? row->field : row->site->fields.at[0].field;
}

static double offset_of(const FieldRow *row)
{
    return row->field ? (double)row->field->offset : NAN;
}

static double bytes_of(const FieldRow *row)
{
    return row->field && row->field->bytes > 0 ? (double)row->field->bytes : NAN;
}

static double site_share(const FieldRow *row)
{
    return row->weight.cost / row->site->counters.value[COUNTER_COST];
}

static void put_field(json_object *json, const Model *model, const void *item)
{
    const FieldRow *row = item;
    put_source(json, row->site->name, &row->site->frame);
    put_text(json, "variable", row->site->variable);
    put_text(json, "struct", struct_of(row)->struct_name);
    put_number(json, "struct_bytes", (double)struct_of(row)->struct_bytes);
    put_text(json, "field", row->field ? row->field->name : NULL);
    put_text(json, "field_type", row->field ? row->field->type : NULL);
    put_number(json, "offset", offset_of(row));
    put_number(json, "bytes", bytes_of(row));
    put_weight(json, &row->weight);
    put_number(json, "cost_share", row->weight.cost / model->total.value[COUNTER_COST]);
    put_number(json, "site_share", site_share(row));
    put_flag(json, "too_few_samples", weight_memory_samples(&row->weight) < ENOUGH_SAMPLES);
}

static double share_without_fields(const Model *model)
{
    double cost = 0;
    for (size_t i = 0; i < model->sites.count; i++) {
        if (model->sites.at[i].fields.count == 0)
            cost += model->sites.at[i].counters.value[COUNTER_COST];
    }
    return cost / model->total.value[COUNTER_COST];
}

static void put_summary(json_object *summary, const Result *result)
{
    put_number(summary, "share_without_fields", share_without_fields(result->model));
}

static void add_cells(TextTable *table, const Model *model, const FieldRow *row)
{
    text_table_begin_row(table);
    text_table_add(table, "cost",
                   cell_percent(row->weight.cost / model->total.value[COUNTER_COST]));
    text_table_add(table, "of array", cell_percent(site_share(row)));
    text_table_add(table, "remote", cell_figure(format_weight_remote_share(&row->weight)));
    text_table_add(table, "samples", cell_count(row->weight.samples));
    text_table_add(table, "stores", cell_count(row->weight.stores));
    text_table_add(table, "offset", cell_number(offset_of(row)));
    text_table_add(table, "bytes", cell_number(bytes_of(row)));
    text_table_add(table, "field", cell_text(row->field ? row->field->name : "(unknown)"));
    text_table_add_optional(table, "type", cell_text(row->field ? row->field->type : NULL));
}

/* The rows of the site that the row at `first` belongs to. */
static void print_site(const Result *result, size_t first, const Page *page)
{
    const FieldRow *top = result_item(result, first);
    const ModelField *field = struct_of(top);
    g_autoptr(TextTable) table = text_table_new();
    for (size_t i = first; i < result_count(result); i++) {
        const FieldRow *row = result_item(result, i);
        if (row->site == top->site)
            add_cells(table, result->model, row);
    }
    page_heading(page, "%s: %s, of %s bytes", top->site->label,
                 field->struct_name ? field->struct_name : "a struct",
                 format_count((double)field->struct_bytes).text);
    text_table_print(table, page);
    fputc('\n', page->out);
}

static void print(const Result *result, const Page *page)
{
    g_autoptr(GHashTable) printed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < result_count(result); i++) {
        const FieldRow *row = result_item(result, i);
        if (g_hash_table_add(printed, (void *)row->site))
            print_site(result, i, page);
    }
    double rest = share_without_fields(result->model);
    if (result_count(result) == 0)
        page_paragraph(page, "",
                       "No sample is known to lie in an array of structs. Fields take a program "
                       "that was built with -g and, on the heap, a block of at least 4 KiB whose "
                       "source was at hand during numaprof record.");
    else if (rest > 0)
        page_paragraph(page, "",
                       "%s of the cost is in other memory, or in structs whose type is not sure.",
                       format_percent(rest).text);
}

const View view_fields = {
    .name = "by-field",
    .help = "The fields that the cost falls on, in each array of structs",
    .details = DETAIL_FIELDS,
    .text_rows = 30,
    .build = build,
    .writer = {put_field},
    .put_summary = put_summary,
    .print = print,
};
