#include "web/slices.h"

#include <string.h>

#include "analysis/load.h"
#include "base/error.h"
#include "web/slice_plan.h"

/* A record counts for its site, its thread, its line and its instruction. */
#define COUNTER_CELLS 4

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
    double taken;
} Slicer;

/* What the ids of a record stand for. Only `site` and `stack` may be NULL. */
typedef struct {
    const ModelSite *site;
    const SiteStack *stack;
    const ModelLocation *location;
    uint32_t thread;
    uint32_t slice;
} Subject;

typedef struct {
    const Access *access;
    Subject subject;
    double *cells[RUN_TABLE_COUNT];
} Sampled;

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

/* Moves the scratch counters into each of the cells that is not NULL. */
static void spread_counters(Slicer *slicer, double *const cells[COUNTER_CELLS])
{
    double *values = slicer->scratch.value;
    uint8_t changed[COUNTER_COUNT];
    size_t count = 0;
    for (size_t counter = 0; counter < COUNTER_COUNT; counter++) {
        changed[count] = (uint8_t)counter;
        count += values[counter] != 0;
    }
    for (size_t i = 0; i < COUNTER_CELLS; i++) {
        for (size_t k = 0; cells[i] && k < count; k++)
            cells[i][changed[k]] += values[changed[k]];
    }
    memset(values, 0, sizeof slicer->scratch.value);
}

/* Returns false where the subject has no cell in that table. `access` is for the traffic alone. */
static bool key_in_run(RunTable table, const Subject *subject, const Access *access, CellKey *key)
{
    *key = (CellKey){{subject->thread}, subject->slice};
    if (table == RUN_SITES || table == RUN_USES) {
        if (!subject->site)
            return false;
        key->key[0] = subject->site->index;
    }
    if (table == RUN_LINES || table == RUN_USES) {
        if (!subject->location)
            return false;
        key->key[table == RUN_USES] = subject->location->line->index;
    }
    if (table == RUN_TRAFFIC && access) {
        key->key[1] = access->cpu_node;
        key->key[2] = access->page_node;
    }
    return true;
}

static double *cell_in_run(const Slicer *slicer, RunTable table, const Subject *subject)
{
    CellKey key;
    return key_in_run(table, subject, NULL, &key) ? cells_at(slicer->slices->run->cells[table], key)
                                                  : NULL;
}

static double *cell_in_routine(const Slicer *slicer, const Subject *subject)
{
    if (!subject->location)
        return NULL;
    uint32_t index = slicer->code->routine_of_line[subject->location->line->index];
    const Tables *routine = slicer->slices->routines->pdata[index];
    if (!routine)
        return NULL;
    return cell_of(routine->cells[ROUTINE_LOCATIONS], subject, subject->location->index, 0, 0);
}

/* Finds the cell of each sample in one table, or NULL. */
static void find_cells(const Slicer *slicer, RunTable table, Sampled *batch, size_t count)
{
    CellKey keys[ACCESS_BATCH];
    double *cells[ACCESS_BATCH];
    Sampled *holders[ACCESS_BATCH];
    size_t used = 0;
    for (Sampled *sampled = batch; sampled < batch + count; sampled++) {
        sampled->cells[table] = NULL;
        bool counts =
            table == RUN_THREADS || table == RUN_STAYS || sampled->access->weight.samples != 0;
        if (counts && key_in_run(table, &sampled->subject, sampled->access, &keys[used]))
            holders[used++] = sampled;
    }
    cells_at_many(slicer->slices->run->cells[table], keys, used, cells);
    for (size_t i = 0; i < used; i++)
        holders[i]->cells[table] = cells[i];
}

static void count_stay(Slicer *slicer, const Subject *subject, const Access *access, double *cell)
{
    LastSample *last = &slicer->last_samples[subject->thread];
    bool has_moved = last->exists && last->node != access->cpu_node && last->node != NODE_UNKNOWN &&
                     access->cpu_node != NODE_UNKNOWN;
    cell[STAYS_MOVES] += has_moved;
    cell[STAYS_OPENING_MOVE] += has_moved && last->slice != subject->slice;
    cell[STAYS_LAST_NODE] = access->cpu_node;
    cell[STAYS_BINDING + access->binding]++;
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

static void count_sample(Slicer *slicer, const Sampled *sampled)
{
    const Subject *subject = &sampled->subject;
    const Access *access = sampled->access;
    double *const *cells = sampled->cells;
    count_stay(slicer, subject, access, cells[RUN_STAYS]);
    cells[RUN_THREADS][CELL_TAKEN]++;
    if (access->weight.samples == 0)
        return;
    counters_add_access(&slicer->scratch, access);
    spread_counters(slicer, (double *[]){cells[RUN_SITES], cells[RUN_THREADS], cells[RUN_LINES],
                                         cell_in_routine(slicer, subject)});
    cell_add_weight(cells[RUN_TRAFFIC], &access->weight);
    if (!cells[RUN_USES])
        return;

    cell_add_weight(cells[RUN_USES], &access->weight);
    const Tables *detail = slicer->slices->sites->pdata[subject->site->index];
    if (!detail)
        return;
    count_in_site(detail->cells, subject, access);
    count_for_placer(slicer, detail->cells[SITE_TOUCHES], access);
}

/* Each step handles the whole batch, so that its cache misses overlap. */
static void on_samples(void *context, const Access *const *accesses, size_t total)
{
    Slicer *slicer = context;
    Sampled batch[ACCESS_BATCH];
    size_t count = 0;
    slicer->taken += (double)total;
    for (size_t i = 0; i < total; i++) {
        const Access *access = batch[count].access = accesses[i];
        FirstTouch ids = {access->time_ns, access->profile, access->owner, access->location,
                          access->thread};
        count += identify(slicer, &ids, &batch[count].subject);
    }
    for (RunTable table = 0; table < RUN_TABLE_COUNT; table++)
        find_cells(slicer, table, batch, count);
    for (size_t i = 0; i < count; i++)
        count_sample(slicer, &batch[i]);
}

/* A touch that changes its owner has been counted for its thread and its line before. */
static void on_touch(void *context, const FirstTouch *touch)
{
    Slicer *slicer = context;
    Subject subject;

    if (!identify(slicer, touch, &subject))
        return;
    double *cells[COUNTER_CELLS] = {cell_in_run(slicer, RUN_SITES, &subject)};
    if (!touch->changes_owner) {
        cells[1] = cell_in_run(slicer, RUN_THREADS, &subject);
        cells[2] = cell_in_run(slicer, RUN_LINES, &subject);
        cells[3] = cell_in_routine(slicer, &subject);
    }
    counters_add_touch(&slicer->scratch, touch);
    spread_counters(slicer, cells);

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
    options.observer = (AnalysisObserver){on_samples, on_touch, slicer, slicer->slices->width_ns};

    if (!profiles_observe(&options, paths, model->profiles.count, error))
        return false;
    if (slicer->taken != model->taken)
        return error_set(error, ERROR_FAILED,
                         "a profile changed while it was being read.\n"
                         "  Wait for its recording to end, or use a copy of it.");
    return true;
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
