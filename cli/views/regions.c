/* --by-region: the time of each region that the program marked, beside its memory counters. */
#include <math.h>

#include "cli/output/fields.h"
#include "cli/views/view.h"

static void build(const Model *model, Result *result)
{
    for (size_t i = 0; i < model->regions.count; i++) {
        const ModelRegion *region = &model->regions.at[i];
        double if_any = region->count > 0 ? 1 : NAN;
        json_object *row = result_add_row(result);
        put_text(row, "name", region->name);
        put_number(row, "count", region->count);
        put_number(row, "unfinished", region->unfinished);
        put_seconds(row, "total_s", region->total_ns);
        put_seconds(row, "mean_s", if_any * region->total_ns / MAX(region->count, 1));
        put_seconds(row, "min_s", if_any * region->min_ns);
        put_seconds(row, "max_s", if_any * region->max_ns);
        put_seconds(row, "deviation_s", if_any * region->deviation_ns);
        put_counters(row, model, &region->counters);
    }
}

static void print(const Model *model G_GNUC_UNUSED, const Result *result, const Page *page)
{
    static const TextColumn times[] = {
        {"region", "name", CELL_TEXT},
        {"count", "count", CELL_COUNT},
        {"total", "total_s", CELL_SECONDS},
        {"mean", "mean_s", CELL_SECONDS},
        {"min", "min_s", CELL_SECONDS},
        {"max", "max_s", CELL_SECONDS},
        {"deviation", "deviation_s", CELL_SECONDS},
        {"unfinished", "unfinished", CELL_COUNT, true},
        {0},
    };
    static const TextColumn memory[] = {
        {"region", "name", CELL_TEXT},
        {"cost", "cost_share", CELL_PERCENT},
        {"remote", "remote_share", CELL_REMOTE_SHARE},
        {"samples", "samples", CELL_COUNT},
        {"stores", "stores", CELL_OF_SAMPLES},
        {"touched", "first_touch_bytes", CELL_BYTES, true},
        {"latency", "latency_mean", CELL_NUMBER, true},
        {0},
    };
    if (list_length(result->rows) == 0) {
        page_paragraph(page, "",
                       "The program marked no region. Mark some with the calls of "
                       "numaprof.h, and run it under numaprof record.");
        return;
    }
    page_table(page, times, result->rows);
    fputc('\n', page->out);
    page_table(page, memory, result->rows);
}

const View view_regions = {
    .name = "by-region",
    .help = "Times and counters of the regions marked through numaprof.h",
    .text_rows = 20,
    .build = build,
    .print = print,
};
