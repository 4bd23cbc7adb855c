/* --by-rank: the profiles of a merged report, and those that stand out. */
#include "cli/output/fields.h"
#include "cli/views/spread.h"
#include "cli/views/view.h"

static void build(const Model *model, Result *result)
{
    g_autofree SiteProfile *weights = profile_weights(model);
    RankSpread spread = spread_over(weights, model->profiles.count);
    put_profile_spread(result->summary, model);
    for (uint32_t i = 0; i < model->profiles.count; i++) {
        const ModelProfile *profile = &model->profiles.at[i];
        json_object *row = result_add_row(result);
        put_number(row, "rank", profile_rank(model, i));
        put_text(row, "name", profile->path);
        put_text(row, "host", profile->run->host);
        put_number(row, "pid", profile->run->pid);
        put_flag(row, "complete", !profile->damage);
        put_seconds(row, "duration_s", (double)profile->duration_ns);
        put_text(row, "outlier", spread_outlier(&spread, &weights[i].weight));
        put_counters(row, model, &profile->counters);
    }
    result_sort(result, "cost", NULL);
}

static void print(const Model *model G_GNUC_UNUSED, const Result *result, const Page *page)
{
    static const TextColumn columns[] = {
        {"rank", "rank", CELL_NUMBER},
        {"cost", "cost_share", CELL_PERCENT},
        {"remote", "remote_share", CELL_REMOTE_SHARE},
        {"samples", "samples", CELL_COUNT},
        {"duration", "duration_s", CELL_SECONDS},
        {"outlying in", "outlier", CELL_TEXT, true},
        {"host", "host", CELL_TEXT, true},
        {"file", "name", CELL_TEXT, true},
        {0},
    };
    print_spread(page, "", result->summary);
    if (get_field(result->summary, "spread"))
        fputc('\n', page->out);
    page_table(page, columns, result->rows);
}

const View view_ranks = {
    .name = "by-rank",
    .help = "Each file of a merged report, and the outlying ones",
    .text_rows = 32,
    .build = build,
    .print = print,
};
