/* --timeline: the counters over time, and the sites whose behaviour changes. */
#include "analysis/findings/behaviour_change.h"
#include "cli/views/view.h"

enum { FEWEST_ROWS = 10, MOST_ROWS = 32, MOST_CHANGES_SHOWN = 8 };

/* Several bins of Model.timeline. */
typedef struct {
    double begin_ns;
    double end_ns;
    TimelineBin sum;
    const ModelSite *top_site; /* the costliest, or NULL */
    double top_cost;
} Period;

static void find_top_sites(const Model *model, size_t bins_per_row, Period *periods)
{
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        double costs[MOST_ROWS] = {0};
        for (size_t k = 0; k < site->bins.count; k++)
            costs[site->bins.at[k].bin / bins_per_row] += site->bins.at[k].weight.memory_cost;
        for (size_t row = 0; row < MOST_ROWS; row++) {
            if (costs[row] > periods[row].top_cost) {
                periods[row].top_site = site;
                periods[row].top_cost = costs[row];
            }
        }
    }
}

static void build(const Model *model, Result *result)
{
    /* Fewer rows for a short profile, so that each has enough samples to say something. */
    size_t rows = (size_t)CLAMP(model->total.value[COUNTER_SAMPLES] / (2 * ENOUGH_SAMPLES),
                                FEWEST_ROWS, MOST_ROWS);
    size_t bins_per_row = MAX((model->timeline.count + rows - 1) / rows, 1);
    Period *periods = g_new0(Period, MOST_ROWS);
    result_own(result, periods, g_free);
    for (size_t first = 0; first < model->timeline.count; first += bins_per_row) {
        Period *period = &periods[first / bins_per_row];
        for (size_t i = first; i < MIN(first + bins_per_row, model->timeline.count); i++)
            timeline_bin_add(&period->sum, &model->timeline.at[i]);
        period->begin_ns = (double)first * (double)model->bin_ns;
        period->end_ns =
            MIN((double)(first + bins_per_row) * (double)model->bin_ns, (double)model->duration_ns);
        result_add_weighted(result, period, &period->sum.weight);
    }
    find_top_sites(model, bins_per_row, periods);
}

static void put_period(json_object *row, const Model *model G_GNUC_UNUSED, const void *item)
{
    const Period *period = item;
    const TimelineBin *sum = &period->sum;
    put_seconds(row, "begin_s", period->begin_ns);
    put_seconds(row, "end_s", period->end_ns);
    put_number(row, "taken", sum->taken);
    put_weight(row, &sum->weight);
    put_flag(row, "too_few_samples", sum->weight.samples < ENOUGH_SAMPLES);
    for (Place place = 0; place < PLACE_COUNT; place++)
        put_number(row, counter_info[COUNTER_LOCAL + place].name, sum->places[place]);
    put_number(row, "first_touch_bytes", sum->first_touch_bytes);
    put_number(row, "migrated_pages", sum->migrated_pages);
    put_text(row, "top_alloc_site", period->top_site ? period->top_site->name : NULL);
}

static double change_ns(const Model *model, const BehaviourChange *change)
{
    return (double)change->bin * (double)model->bin_ns;
}

static void put_summary(json_object *summary, const Result *result)
{
    g_autoptr(GArray) changes = behaviour_changes_find(result->model);
    json_object *list = put_list(summary, "changes");
    for (guint i = 0; i < changes->len; i++) {
        const BehaviourChange *change = &g_array_index(changes, BehaviourChange, i);
        json_object *entry = append_object(list);
        put_source(entry, change->site->name, &change->site->frame);
        put_text(entry, "in", change->behaviour->name);
        put_seconds(entry, "time_s", change_ns(result->model, change));
        put_number(entry, "before", change->before);
        put_number(entry, "after", change->after);
    }
}

static void add_cells(TextTable *table, const Model *model G_GNUC_UNUSED, const void *item)
{
    const Period *period = item;
    const TimelineBin *sum = &period->sum;
    text_table_add(table, "from", cell_duration(period->begin_ns));
    text_table_add(table, "samples", cell_count(sum->weight.samples));
    text_table_add(table, "remote", cell_figure(format_weight_remote_share(&sum->weight)));
    text_table_add_optional(table, "",
                            cell_bar(remote_share_is_figure(&sum->weight)
                                         ? weight_remote_memory_share(&sum->weight)
                                         : 0));
    text_table_add(table, "costliest site",
                   cell_text(period->top_site ? period->top_site->label : NULL));
    text_table_add_optional(table, "touched", cell_bytes(sum->first_touch_bytes));
    text_table_add_optional(table, "migrated", cell_count(sum->migrated_pages));
    text_table_add_optional(
        table, "unplaced", cell_percent(sum->places[PLACE_UNPLACED] / MAX(sum->weight.samples, 1)));
}

static void print(const Result *result, const Page *page)
{
    g_autoptr(GArray) changes = behaviour_changes_find(result->model);
    result_print_table(result, 0, add_cells, page);
    fputc('\n', page->out);
    if (changes->len == 0)
        page_paragraph(page, "", "No site changes its behaviour by more than sampling noise.");
    for (guint i = 0; i < MIN(changes->len, MOST_CHANGES_SHOWN); i++) {
        const BehaviourChange *change = &g_array_index(changes, BehaviourChange, i);
        page_paragraph(page, "Change: ", "at %s, the %s of %s goes from %s to %s.",
                       format_duration(change_ns(result->model, change)).text,
                       change->behaviour->words, change->site->label,
                       format_percent(change->before).text, format_percent(change->after).text);
    }
    if (changes->len > MOST_CHANGES_SHOWN)
        page_paragraph(page, "", "%u more changes are in --format json.",
                       changes->len - MOST_CHANGES_SHOWN);
}

const View view_timeline = {
    .name = "timeline",
    .help = "The run over time, and sites whose behaviour changes",
    .details = DETAIL_TIMELINE | DETAIL_SITE_BINS,
    .build = build,
    .writer = {put_period},
    .put_summary = put_summary,
    .print = print,
    .keeps_order = true,
};
