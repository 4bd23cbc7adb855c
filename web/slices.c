#include "web/slices.h"

#include <string.h>

#include "analysis/load.h"
#include "base/error.h"

#define MAX_SLICES 160
#define MIN_WIDTH_NS 1000000

/* Limits on the numbers in all slices, at what a typical cell holds. */
#define RUN_BUDGET 6e6
#define SITES_BUDGET 2e6
#define ROUTINES_BUDGET 1e6
#define NUMBERS_IN_COUNTERS 14
#define NUMBERS_IN_WEIGHT 6

typedef struct {
    const Model *model;
    const CodeIndex *code;
    Slices *slices;
    Counters scratch;
} Slicer;

/* What the ids of a record stand for. Only `site` and `stack` may be NULL. */
typedef struct {
    const ModelSite *site;
    const SiteStack *stack;
    const ModelLocation *location;
    uint32_t thread;
    uint32_t slice;
} Subject;

/* ---- How finely to slice ---- */

static double counters_size(const Counters *counters, uint32_t slices)
{
    double touches = counters->value[COUNTER_FIRST_TOUCH_BYTES] > 0;
    return NUMBERS_IN_COUNTERS * MIN(counters->value[COUNTER_SAMPLES] + touches, slices);
}

static double run_size(const Model *model, uint32_t slices)
{
    double size = 0;
    for (size_t i = 0; i < model->lines.count; i++)
        size += counters_size(&model->lines.at[i].counters, slices);
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        size += counters_size(&site->counters, slices);
        for (size_t j = 0; j < site->users.count; j++)
            size += NUMBERS_IN_WEIGHT * MIN(site->users.at[j].weight.samples, slices);
    }
    for (size_t i = 0; i < model->threads.count; i++) {
        const ModelThread *thread = &model->threads.at[i];
        size += counters_size(&thread->counters, slices);
        for (size_t j = 0; j < thread->matrix.count; j++)
            size += NUMBERS_IN_WEIGHT * MIN(thread->matrix.at[j].weight.samples, slices);
    }
    return size;
}

static void choose_width(const Model *model, Slices *slices)
{
    static const uint64_t steps[] = {1, 2, 5};
    uint64_t power = MIN_WIDTH_NS;
    for (size_t step = 0;; step++) {
        if (step > 0 && step % G_N_ELEMENTS(steps) == 0)
            power *= 10;
        slices->width_ns = steps[step % G_N_ELEMENTS(steps)] * power;
        uint64_t count = (MAX(model->duration_ns, 1) - 1) / slices->width_ns + 1;
        slices->count = (uint32_t)MIN(count, MAX_SLICES);
        /* The second test keeps the width from overflowing, whatever duration a file claims. */
        if (count <= 2 || (power > UINT64_MAX / 100 && count <= MAX_SLICES) ||
            (count <= MAX_SLICES && run_size(model, slices->count) <= RUN_BUDGET))
            return;
    }
}

static double site_size(const ModelSite *site, uint32_t slices)
{
    double samples = site->counters.value[COUNTER_SAMPLES];
    const double kinds[] = {site->threads.count * SITE_PARTS, site->node_parts.count * SITE_PARTS,
                            site->threads.count, site->matrix.count, site->stacks.count};
    double cells = (double)site->touchers.count;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        cells += MIN(samples, kinds[i] * slices);
    return NUMBERS_IN_WEIGHT * cells;
}

static double routine_size(const Routine *routine, uint32_t slices)
{
    double size = 0;
    for (guint i = 0; i < routine->locations->len; i++) {
        const ModelLocation *location = routine->locations->pdata[i];
        size += counters_size(location->counters, slices);
    }
    return size;
}

static Tables *tables_if_affordable(const TableInfo *info, double size, double *budget)
{
    if (size > *budget)
        return NULL;
    *budget -= size;
    return tables_new(info);
}

static void choose_details(const Model *model, const CodeIndex *code, Slices *slices)
{
    double budget = SITES_BUDGET;
    for (size_t i = 0; i < model->sites.count; i++) {
        double size = site_size(&model->sites.at[i], slices->count);
        g_ptr_array_add(slices->sites, tables_if_affordable(site_tables, size, &budget));
    }
    budget = ROUTINES_BUDGET;
    for (guint i = 0; i < code->routines->len; i++) {
        double size = routine_size(&g_array_index(code->routines, Routine, i), slices->count);
        g_ptr_array_add(slices->routines, tables_if_affordable(routine_tables, size, &budget));
    }
}

/* ---- Counting ---- */

/* Fails for a record that the model lacks, which means that the file has changed. */
static bool identify(const Slicer *slicer, const FirstTouch *ids, Subject *subject)
{
    const ModelProfile *profile = &slicer->model->profiles.at[ids->profile];
    const Slices *slices = slicer->slices;
    uint32_t owner = ids->owner;
    *subject = (Subject){
        .site = owner < profile->owner_sites.count ? profile->owner_sites.at[owner] : NULL,
        .stack = owner < profile->owner_stacks.count ? profile->owner_stacks.at[owner] : NULL,
        .location =
            ids->location < profile->locations.count ? profile->locations.at[ids->location] : NULL,
        .thread = profile->first_thread + ids->thread,
        .slice = (uint32_t)MIN(ids->time_ns / slices->width_ns, slices->count - 1),
    };
    return subject->thread < slicer->model->threads.count;
}

static double *cell_of(Cells *cells, const Subject *subject, uint32_t a, uint32_t b, uint32_t c)
{
    return cells_at(cells, (CellKey){{a, b, c}, subject->slice});
}

/* Moves the scratch counters into every table that has all counters. */
static void spread_counters(Slicer *slicer, const Subject *subject, double taken)
{
    const Slices *slices = slicer->slices;
    Cells *const *run = slices->run->cells;
    double *cells[5] = {
        cell_of(run[RUN_THREADS], subject, subject->thread, 0, 0),
        cell_of(slices->timeline, subject, 0, 0, 0),
    };
    size_t count = 2;

    cells[0][CELL_TAKEN] += taken;
    if (subject->site)
        cells[count++] = cell_of(run[RUN_SITES], subject, subject->site->index, 0, 0);
    if (subject->location) {
        uint32_t line = subject->location->line->index;
        const Tables *routine = slices->routines->pdata[slicer->code->routine_of_line[line]];
        cells[count++] = cell_of(run[RUN_LINES], subject, line, 0, 0);
        if (routine)
            cells[count++] =
                cell_of(routine->cells[ROUTINE_LOCATIONS], subject, subject->location->index, 0, 0);
    }
    double *values = slicer->scratch.value;
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++) {
        for (size_t i = 0; values[counter] != 0 && i < count; i++)
            cells[i][counter] += values[counter];
    }
    memset(values, 0, sizeof slicer->scratch.value);
}

static void count_in_site(Cells *const *cells, const Subject *subject, const Access *access)
{
    *cell_of(cells[SITE_THREADS], subject, subject->thread, 0, 0) += 1;
    cell_add_weight(cell_of(cells[SITE_TRAFFIC], subject, access->cpu_node, access->page_node, 0),
                    &access->weight);
    if (subject->stack) {
        uint32_t stack = (uint32_t)(subject->stack - subject->site->stacks.at);
        cell_add_weight(cell_of(cells[SITE_STACKS], subject, stack, 0, 0), &access->weight);
    }
    if (access->part != NO_PART) {
        *cell_of(cells[SITE_MAP], subject, subject->thread, access->part, 0) += 1;
        *cell_of(cells[SITE_HOMES], subject, access->page_node, access->part, 0) += 1;
    }
}

static void on_sample(void *context, const Access *access)
{
    Slicer *slicer = context;
    const Slices *slices = slicer->slices;
    Cells *const *run = slices->run->cells;
    FirstTouch ids = {access->time_ns, access->profile, access->owner, access->location,
                      access->thread};
    Subject subject;

    if (!identify(slicer, &ids, &subject))
        return;
    if (access->weight.samples == 0) {
        cell_of(run[RUN_THREADS], &subject, subject.thread, 0, 0)[CELL_TAKEN]++;
        return;
    }
    counters_add_access(&slicer->scratch, access);
    spread_counters(slicer, &subject, 1);
    cell_add_weight(
        cell_of(run[RUN_TRAFFIC], &subject, subject.thread, access->cpu_node, access->page_node),
        &access->weight);
    if (!subject.site || !subject.location)
        return;

    uint32_t site = subject.site->index;
    uint32_t line = subject.location->line->index;
    const Tables *detail = slices->sites->pdata[site];
    cell_add_weight(cell_of(run[RUN_USES], &subject, site, line, 0), &access->weight);
    cell_add_weight(cells_at(slices->whole_uses, (CellKey){{site, line}}), &access->weight);
    if (detail)
        count_in_site(detail->cells, &subject, access);
}

static void on_touch(void *context, const FirstTouch *touch)
{
    Slicer *slicer = context;
    Subject subject;

    if (!identify(slicer, touch, &subject))
        return;
    counters_add_touch(&slicer->scratch, touch);
    spread_counters(slicer, &subject, 0);

    const Tables *detail = subject.site ? slicer->slices->sites->pdata[subject.site->index] : NULL;
    if (!detail || !subject.location)
        return;
    double *cell = cell_of(detail->cells[SITE_TOUCHES], &subject, subject.location->line->index,
                           subject.thread, touch->page_node);
    cell[TOUCHES_BYTES] += touch->bytes;
    cell[TOUCHES_UNPINNED_BYTES] += touch->unpinned ? touch->bytes : 0;
}

static bool count_again(Slicer *slicer, AnalysisOptions options, GError **error)
{
    const Model *model = slicer->model;
    g_autofree char **paths = g_new(char *, model->profiles.count);
    for (size_t i = 0; i < model->profiles.count; i++)
        paths[i] = (char *)model->profiles.at[i].path;
    options.details = DETAIL_PARTS;
    options.observer = (AnalysisObserver){on_sample, on_touch, slicer};

    g_autoptr(Model) again = model_load(&options, paths, model->profiles.count, NULL, error);
    if (again && again->taken != model->taken)
        return error_set(error, ERROR_FAILED,
                         "a profile changed while it was being read.\n"
                         "  Wait for its recording to end, or use a copy of it.");
    return again != NULL;
}

Slices *slices_new(const Model *model, const CodeIndex *code, const AnalysisOptions *options,
                   GError **error)
{
    static const CellLayout by_slice_alone = {0};
    g_autoptr(Slices) slices = g_new(Slices, 1);
    slices->timeline = cells_new(&by_slice_alone);
    slices->run = tables_new(run_tables);
    slices->whole_uses = cells_new(&run_tables[RUN_USES].layout);
    slices->sites = g_ptr_array_new_with_free_func((GDestroyNotify)tables_free);
    slices->routines = g_ptr_array_new_with_free_func((GDestroyNotify)tables_free);
    choose_width(model, slices);
    choose_details(model, code, slices);

    Slicer slicer = {model, code, slices};
    return count_again(&slicer, *options, error) ? g_steal_pointer(&slices) : NULL;
}

void slices_free(Slices *slices)
{
    if (!slices)
        return;
    cells_free(slices->timeline);
    tables_free(slices->run);
    cells_free(slices->whole_uses);
    g_ptr_array_unref(slices->sites);
    g_ptr_array_unref(slices->routines);
    g_free(slices);
}
