/* --by-region: the time of each region that the program marked, beside its memory counters. */
#include <math.h>

#include "cli/views/view.h"

static void build(const Model *model, Result *result)
{
    for (size_t i = 0; i < model->regions.count; i++) {
        const ModelRegion *region = &model->regions.at[i];
        result_add_counted(result, region, &region->counters)->name = region->name;
    }
}

/* The time of a visit is unknown where no visit has ended. */
static double if_visited(const ModelRegion *region, double ns)
{
    return region->count > 0 ? ns : NAN;
}

static double mean_ns(const ModelRegion *region)
{
    return if_visited(region, region->total_ns / region->count);
}

static void put_region(json_object *row, const Model *model, const void *item)
{
    const ModelRegion *region = item;
    put_text(row, "name", region->name);
    put_number(row, "count", region->count);
    put_number(row, "unfinished", region->unfinished);
    put_seconds(row, "total_s", region->total_ns);
    put_seconds(row, "mean_s", mean_ns(region));
    put_seconds(row, "min_s", if_visited(region, region->min_ns));
    put_seconds(row, "max_s", if_visited(region, region->max_ns));
    put_seconds(row, "deviation_s", if_visited(region, region->deviation_ns));
    put_counters(row, model, &region->counters);
}

static void add_time_cells(TextTable *table, const Model *model G_GNUC_UNUSED, const void *item)
{
    const ModelRegion *region = item;
    text_table_add(table, "region", cell_text(region->name));
    text_table_add(table, "count", cell_count(region->count));
    text_table_add(table, "total", cell_duration(region->total_ns));
    text_table_add(table, "mean", cell_duration(mean_ns(region)));
    text_table_add(table, "min", cell_duration(if_visited(region, region->min_ns)));
    text_table_add(table, "max", cell_duration(if_visited(region, region->max_ns)));
    text_table_add(table, "deviation", cell_duration(if_visited(region, region->deviation_ns)));
    text_table_add_optional(table, "unfinished", cell_count(region->unfinished));
}

static void add_memory_cells(TextTable *table, const Model *model, const void *item)
{
    const ModelRegion *region = item;
    const Counters *counters = &region->counters;
    text_table_add(table, "region", cell_text(region->name));
    add_cost_cells(table, model, counters);
    text_table_add(table, "samples", cell_count(counters->value[COUNTER_SAMPLES]));
    text_table_add(table, "stores", cell_of_samples(counters, COUNTER_STORES));
    text_table_add_optional(table, "touched",
                            cell_bytes(counters->value[COUNTER_FIRST_TOUCH_BYTES]));
    text_table_add_optional(table, "latency", cell_number(latencies_of(counters).mean));
}

static void print(const Result *result, const Page *page)
{
    if (result_count(result) == 0) {
        page_paragraph(page, "",
                       "The program marked no region. Mark some with the calls of "
                       "numaprof.h, and run it under numaprof record.");
        return;
    }
    result_print_table(result, 0, add_time_cells, page);
    fputc('\n', page->out);
    result_print_table(result, 0, add_memory_cells, page);
}

const View view_regions = {
    .name = "by-region",
    .help = "Times and counters of the regions marked through numaprof.h",
    .text_rows = 20,
    .build = build,
    .writer = {put_region},
    .print = print,
};
