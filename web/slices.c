#include "web/slices.h"

#include <string.h>

#include "analysis/load.h"
#include "base/error.h"
#include "web/slice_plan.h"

#define MAX_COUNTER_CELLS 4

typedef struct {
    bool exists;
    uint16_t node;
    uint32_t slice;
} LastSample;

typedef struct {
    const Model *model;
    const CodeIndex *code;
    Slices *slices;
    LastSample *last_samples; /* by thread */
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

/* Moves the scratch counters into each of the cells. */
static void spread_counters(Slicer *slicer, double *const *cells, size_t count)
{
    double *values = slicer->scratch.value;
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++) {
        for (size_t i = 0; values[counter] != 0 && i < count; i++)
            cells[i][counter] += values[counter];
    }
    memset(values, 0, sizeof slicer->scratch.value);
}

/* Finds the subject's cells in the tables that have all counters, and returns their number. */
static size_t find_counter_cells(const Slicer *slicer, const Subject *subject, bool is_site_only,
                                 double **cells)
{
    const Slices *slices = slicer->slices;
    Cells *const *run = slices->run->cells;
    size_t count = 0;
    if (subject->site)
        cells[count++] = cell_of(run[RUN_SITES], subject, subject->site->index, 0, 0);
    if (is_site_only)
        return count;
    cells[count++] = cell_of(run[RUN_THREADS], subject, subject->thread, 0, 0);
    if (!subject->location)
        return count;
    uint32_t line = subject->location->line->index;
    const Tables *routine = slices->routines->pdata[slicer->code->routine_of_line[line]];
    cells[count++] = cell_of(run[RUN_LINES], subject, line, 0, 0);
    if (routine)
        cells[count++] =
            cell_of(routine->cells[ROUTINE_LOCATIONS], subject, subject->location->index, 0, 0);
    return count;
}

static void count_stay(Slicer *slicer, const Subject *subject, const Access *access)
{
    Cells *const *run = slicer->slices->run->cells;
    LastSample *last = &slicer->last_samples[subject->thread];
    bool has_moved = last->exists && last->node != access->cpu_node && last->node != NODE_UNKNOWN &&
                     access->cpu_node != NODE_UNKNOWN;
    double *cell = cell_of(run[RUN_STAYS], subject, subject->thread, 0, 0);
    cell[STAYS_MOVES] += has_moved;
    cell[STAYS_OPENING_MOVE] += has_moved && last->slice != subject->slice;
    cell[STAYS_LAST_NODE] = access->cpu_node;
    cell[STAYS_BINDING + access->binding]++;
    cell_of(run[RUN_THREADS], subject, subject->thread, 0, 0)[CELL_TAKEN]++;
    *last = (LastSample){true, access->cpu_node, subject->slice};
}

/* Charges a sample to the first touch that placed its page. */
static void count_for_placer(const Slicer *slicer, Cells *touches, const Access *access)
{
    const Placer *placer = &access->placer;
    FirstTouch ids = {access->time_ns, access->profile, access->owner, placer->location,
                      placer->thread};
    Subject subject;
    if (!placer->is_known || !(placer->is_inherited || access->weight.remote_cost > 0) ||
        !identify(slicer, &ids, &subject) || !subject.location)
        return;
    double *cell =
        cell_of(touches, &subject, subject.location->line->index, subject.thread, placer->node);
    cell[TOUCHES_INHERITED_SAMPLES] += placer->is_inherited;
    cell[TOUCHES_REMOTE_COST] += access->weight.remote_cost;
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
    count_stay(slicer, &subject, access);
    if (access->weight.samples == 0)
        return;
    double *cells[MAX_COUNTER_CELLS];
    counters_add_access(&slicer->scratch, access);
    spread_counters(slicer, cells, find_counter_cells(slicer, &subject, false, cells));
    cell_add_weight(
        cell_of(run[RUN_TRAFFIC], &subject, subject.thread, access->cpu_node, access->page_node),
        &access->weight);
    if (!subject.site || !subject.location)
        return;

    uint32_t site = subject.site->index;
    const Tables *detail = slices->sites->pdata[site];
    cell_add_weight(cell_of(run[RUN_USES], &subject, site, subject.location->line->index, 0),
                    &access->weight);
    if (!detail)
        return;
    count_in_site(detail->cells, &subject, access);
    count_for_placer(slicer, detail->cells[SITE_TOUCHES], access);
}

/* A touch that changes its owner has been counted for its thread and its line before. */
static void on_touch(void *context, const FirstTouch *touch)
{
    Slicer *slicer = context;
    Subject subject;

    if (!identify(slicer, touch, &subject))
        return;
    double *cells[MAX_COUNTER_CELLS];
    counters_add_touch(&slicer->scratch, touch);
    spread_counters(slicer, cells,
                    find_counter_cells(slicer, &subject, touch->changes_owner, cells));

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
    options.observer = (AnalysisObserver){on_sample, on_touch, slicer, slicer->slices->width_ns};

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
    slices->sites = g_ptr_array_new_with_free_func((GDestroyNotify)tables_free);
    slices->routines = g_ptr_array_new_with_free_func((GDestroyNotify)tables_free);
    slices_plan(slices, model, code);

    g_autofree LastSample *last_samples = g_new0(LastSample, model->threads.count);
    Slicer slicer = {model, code, slices, last_samples};
    if (!count_again(&slicer, *options, error))
        return NULL;
    cells_add_by_slice(slices->timeline, slices->run->cells[RUN_THREADS]);
    return g_steal_pointer(&slices);
}

void slices_free(Slices *slices)
{
    if (!slices)
        return;
    cells_free(slices->timeline);
    tables_free(slices->run);
    g_ptr_array_unref(slices->sites);
    g_ptr_array_unref(slices->routines);
    g_free(slices);
}
