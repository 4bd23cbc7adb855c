/* --by-rank: the profiles of a merged report, and those that stand out. */
#include "analysis/findings/rank_spread.h"
#include "cli/views/spread.h"
#include "cli/views/view.h"

typedef struct {
    const ModelProfile *profile;
    uint32_t rank;
    Outlier outlier;
} RankRow;

static void build(const Model *model, Result *result)
{
    g_autofree SiteProfile *weights = profile_weights(model);
    RankSpread spread = rank_spread_of(weights, model->profiles.count);
    RankRow *rows = g_new(RankRow, model->profiles.count);
    result_own(result, rows, g_free);
    for (uint32_t i = 0; i < model->profiles.count; i++) {
        const ModelProfile *profile = &model->profiles.at[i];
        rows[i] = (RankRow){profile, profile_rank(model, i),
                            rank_spread_outlier(&spread, &weights[i].weight)};
        result_add_counted(result, &rows[i], &profile->counters)->name = profile->path;
    }
    result_sort_by_cost(result);
}

static void put_summary(json_object *summary, const Result *result)
{
    put_run_spread(summary, result->model);
}

static void put_rank(json_object *row, const Model *model, const void *item)
{
    const RankRow *rank = item;
    const ModelProfile *profile = rank->profile;
    put_number(row, "rank", rank->rank);
    put_text(row, "name", profile->path);
    put_text(row, "host", profile->run->host);
    put_number(row, "pid", profile->run->pid);
    put_flag(row, "complete", !profile->damage);
    put_seconds(row, "duration_s", (double)profile->duration_ns);
    put_text(row, "outlier", outlier_name(rank->outlier));
    put_counters(row, model, &profile->counters);
}

static void add_cells(TextTable *table, const Model *model, const void *item)
{
    const RankRow *rank = item;
    const ModelProfile *profile = rank->profile;
    text_table_add(table, "rank", cell_number(rank->rank));
    add_cost_cells(table, model, &profile->counters);
    text_table_add(table, "samples", cell_count(profile->counters.value[COUNTER_SAMPLES]));
    text_table_add(table, "duration", cell_duration((double)profile->duration_ns));
    text_table_add_optional(table, "outlying in", cell_text(outlier_name(rank->outlier)));
    text_table_add_optional(table, "host", cell_text(profile->run->host));
    text_table_add_optional(table, "file", cell_text(profile->path));
}

static void print(const Result *result, const Page *page)
{
    print_run_spread(page, "", result->model);
    if (result->model->profiles.count > 1)
        fputc('\n', page->out);
    result_print_table(result, 0, add_cells, page);
}

const View view_ranks = {
    .name = "by-rank",
    .help = "Each file of a merged report, and the outlying ones",
    .text_rows = 32,
    .build = build,
    .writer = {put_rank},
    .put_summary = put_summary,
    .print = print,
};
