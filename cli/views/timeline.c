/* --timeline: the counters over time, and the sites whose behaviour changes. */
#include <math.h>

#include "cli/output/fields.h"
#include "cli/views/view.h"

enum { FEWEST_ROWS = 10, MOST_ROWS = 32, MOST_CHANGES_SHOWN = 8 };

/* A change must be this large, and this many standard errors: every split of every site is tried,
 * so an ordinary level of significance would raise false alarms. */
#define LEAST_CHANGE 0.2
#define LEAST_SCORE 5

typedef struct {
    const char *name;
    const char *words;
    size_t part; /* offsets in a Weight */
    size_t whole;
} Behaviour;

static const Behaviour behaviours[] = {
    {"remote_share", "remote share", offsetof(Weight, remote_cost), offsetof(Weight, cost)},
    {"store_fraction", "share of stores", offsetof(Weight, stores), offsetof(Weight, samples)},
};

typedef struct {
    double score;
    uint32_t bin; /* the first after the change */
    double before;
    double after;
} Change;

static double field_of(const Weight *weight, size_t offset)
{
    return *(const double *)((const char *)weight + offset);
}

static Change find_change(const ModelSite *site, const Behaviour *behaviour)
{
    Weight total = counters_weight(&site->counters);
    double part = field_of(&total, behaviour->part);
    double whole = field_of(&total, behaviour->whole);
    /* Samples of unequal cost say less than as many equal ones. */
    double efficiency =
        behaviour->whole == offsetof(Weight, cost)
            ? counters_remote_share(&site->counters).effective_samples / total.samples
            : 1;
    Weight early = {0};
    Change best = {0};
    for (size_t i = 0; i + 1 < site->bins.count; i++) {
        weight_add(&early, &site->bins.at[i].weight);
        double early_count = early.samples * efficiency;
        double late_count = (total.samples - early.samples) * efficiency;
        double early_whole = field_of(&early, behaviour->whole);
        if (MIN(early_count, late_count) < ENOUGH_SAMPLES || early_whole == 0 ||
            early_whole >= whole)
            continue;
        Change change = {0, site->bins.at[i + 1].bin,
                         field_of(&early, behaviour->part) / early_whole,
                         (part - field_of(&early, behaviour->part)) / (whole - early_whole)};
        double gap = fabs(change.after - change.before);
        double pooled = part / whole;
        change.score = gap / sqrt(pooled * (1 - pooled) * (1 / early_count + 1 / late_count));
        if (gap >= LEAST_CHANGE && change.score > best.score)
            best = change;
    }
    return best;
}

static void put_changes(json_object *summary, const Model *model)
{
    json_object *changes = put_list(summary, "changes");
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        for (size_t k = 0; k < G_N_ELEMENTS(behaviours); k++) {
            Change change = find_change(site, &behaviours[k]);
            if (change.score < LEAST_SCORE)
                continue;
            json_object *entry = append_object(changes);
            put_source(entry, site->name, &site->frame);
            put_text(entry, "in", behaviours[k].name);
            put_seconds(entry, "time_s", (double)change.bin * (double)model->bin_ns);
            put_number(entry, "before", change.before);
            put_number(entry, "after", change.after);
        }
    }
}

static void name_top_sites(const Model *model, size_t bins_per_row, json_object *rows)
{
    double most[MOST_ROWS] = {0};
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        double costs[MOST_ROWS] = {0};
        for (size_t k = 0; k < site->bins.count; k++)
            costs[site->bins.at[k].bin / bins_per_row] += site->bins.at[k].weight.cost;
        for (size_t row = 0; row < list_length(rows); row++) {
            if (costs[row] > most[row])
                put_text(list_at(rows, row), "top_alloc_site", site->name);
            most[row] = MAX(most[row], costs[row]);
        }
    }
}

static void build(const Model *model, Result *result)
{
    /* Fewer rows for a short profile, so that each has enough samples to say something. */
    size_t rows = (size_t)CLAMP(model->total.value[COUNTER_SAMPLES] / (2 * ENOUGH_SAMPLES),
                                FEWEST_ROWS, MOST_ROWS);
    size_t bins_per_row = MAX((model->timeline.count + rows - 1) / rows, 1);
    for (size_t first = 0; first < model->timeline.count; first += bins_per_row) {
        TimelineBin sum = {0};
        for (size_t i = first; i < MIN(first + bins_per_row, model->timeline.count); i++)
            timeline_bin_add(&sum, &model->timeline.at[i]);
        double end_ns = (double)(first + bins_per_row) * (double)model->bin_ns;
        json_object *row = result_add_row(result);
        put_seconds(row, "begin_s", (double)first * (double)model->bin_ns);
        put_seconds(row, "end_s", MIN(end_ns, (double)model->duration_ns));
        put_number(row, "taken", sum.taken);
        put_weight(row, &sum.weight);
        put_flag(row, "too_few_samples", sum.weight.samples < ENOUGH_SAMPLES);
        for (Place place = 0; place < PLACE_COUNT; place++)
            put_number(row, counter_info[COUNTER_LOCAL + place].name, sum.places[place]);
        put_number(row, "first_touch_bytes", sum.first_touch_bytes);
        put_number(row, "migrated_pages", sum.migrated_pages);
        put_text(row, "top_alloc_site", NULL);
    }
    name_top_sites(model, bins_per_row, result->rows);
    put_changes(result->summary, model);
}

static void print(const Model *model G_GNUC_UNUSED, const Result *result, const Page *page)
{
    static const TextColumn columns[] = {
        {"from", "begin_s", CELL_SECONDS},
        {"samples", "samples", CELL_COUNT},
        {"remote", "remote_share", CELL_REMOTE_SHARE},
        {"", "remote_share", CELL_BAR, true},
        {"costliest site", "top_alloc_site", CELL_TEXT},
        {"touched", "first_touch_bytes", CELL_BYTES, true},
        {"migrated", "migrated_pages", CELL_COUNT, true},
        {"unplaced", "unplaced", CELL_OF_SAMPLES, true},
        {0},
    };
    json_object *changes = get_field(result->summary, "changes");
    page_table(page, columns, result->rows);
    fputc('\n', page->out);
    if (list_length(changes) == 0)
        page_paragraph(page, "", "No site changes its behaviour by more than sampling noise.");
    for (size_t i = 0; i < MIN(list_length(changes), MOST_CHANGES_SHOWN); i++) {
        json_object *change = list_at(changes, i);
        bool is_first = g_str_equal(get_text(change, "in"), behaviours[0].name);
        page_paragraph(page, "Change: ", "at %s, the %s of %s goes from %s to %s.",
                       format_duration(get_number(change, "time_s") * 1e9).text,
                       behaviours[!is_first].words, get_text(change, "name"),
                       format_percent(get_number(change, "before")).text,
                       format_percent(get_number(change, "after")).text);
    }
    if (list_length(changes) > MOST_CHANGES_SHOWN)
        page_paragraph(page, "", "%zu more changes are in --format json.",
                       list_length(changes) - MOST_CHANGES_SHOWN);
}

const View view_timeline = {
    .name = "timeline",
    .help = "The run over time, and sites whose behaviour changes",
    .details = DETAIL_TIMELINE,
    .build = build,
    .print = print,
};
