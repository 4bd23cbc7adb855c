#include "web/slices.h"

#include "analysis/load.h"
#include "base/error.h"
#include "web/slice_ids.h"
#include "web/slice_plan.h"

typedef struct {
    bool exists;
    uint16_t node;
    uint32_t slice;
} LastSample;

typedef struct {
    const Model *model;
    SliceIds *ids;
    Slices *slices;
    LastSample *last_samples; /* by thread */
    double taken;
} Slicer;

typedef struct {
    const Access *access;
    Subject subject;
    double *cells[RUN_TABLE_COUNT];
} Sampled;

/* How a sample adds to a cell of a site's or a routine's own tables. */
typedef enum { ADD_ONE, ADD_WEIGHT, ADD_COUNTERS, ADD_FOR_PLACER } Addition;

enum { MOST_ADDITIONS = 7 * ACCESS_BATCH };

typedef struct {
    size_t count;
    CellPlace places[MOST_ADDITIONS];
    const Access *accesses[MOST_ADDITIONS];
    Addition kinds[MOST_ADDITIONS];
} Additions;

static CellPlace place_in(Cells *cells, const Subject *subject, uint32_t a, uint32_t b, uint32_t c)
{
    return (CellPlace){cells, {{a, b, c}, subject->slice}};
}

static double *cell_at(CellPlace place)
{
    return cells_at(place.cells, place.key);
}

/* Returns false where the subject has no cell in that table. `access` is for the traffic alone. */
static bool key_in_run(RunTable table, const Subject *subject, const Access *access, CellKey *key)
{
    *key = (CellKey){{subject->thread}, subject->slice};
    if (table == RUN_SITES || table == RUN_USES) {
        if (subject->owner.site == NO_INDEX)
            return false;
        key->key[0] = subject->owner.site;
    }
    if (table == RUN_LINES || table == RUN_USES) {
        if (subject->code.line == NO_INDEX)
            return false;
        key->key[table == RUN_USES] = subject->code.line;
    }
    if (table == RUN_TRAFFIC && access) {
        key->key[1] = access->cpu_node;
        key->key[2] = access->page_node;
    }
    return true;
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

static void count_in_run(Slicer *slicer, const Sampled *sampled)
{
    static const RunTable with_counters[] = {RUN_SITES, RUN_THREADS, RUN_LINES};
    const Access *access = sampled->access;
    double *const *cells = sampled->cells;
    count_stay(slicer, &sampled->subject, access, cells[RUN_STAYS]);
    cells[RUN_THREADS][CELL_TAKEN]++;
    if (access->weight.samples == 0)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(with_counters); i++) {
        if (cells[with_counters[i]])
            counter_values_add_access(cells[with_counters[i]], access);
    }
    cell_add_weight(cells[RUN_TRAFFIC], &access->weight);
    if (cells[RUN_USES])
        cell_add_weight(cells[RUN_USES], &access->weight);
}

static void plan_addition(Additions *additions, const Access *access, Addition kind,
                          CellPlace place)
{
    additions->places[additions->count] = place;
    additions->accesses[additions->count] = access;
    additions->kinds[additions->count++] = kind;
}

/* Charges a sample to the first touch that placed its page. */
static void plan_for_placer(const Slicer *slicer, Cells *touches, const Access *access,
                            Additions *additions)
{
    const Placer *placer = &access->placer;
    FirstTouch ids = {access->time_ns, access->profile, access->owner, placer->location,
                      placer->thread};
    Subject subject;
    if (access_charges_placer(access) && slice_ids_identify(slicer->ids, &ids, &subject) &&
        subject.code.line != NO_INDEX)
        plan_addition(additions, access, ADD_FOR_PLACER,
                      place_in(touches, &subject, subject.code.line, subject.thread, placer->node));
}

static void plan_details(const Slicer *slicer, const Sampled *sampled, Additions *additions)
{
    const Subject *subject = &sampled->subject;
    const Access *access = sampled->access;
    if (access->weight.samples != 0 && subject->code.routine)
        plan_addition(additions, access, ADD_COUNTERS,
                      place_in(subject->code.routine, subject, subject->code.location, 0, 0));
    if (!sampled->cells[RUN_USES] || !subject->owner.detail)
        return;
    Cells *const *cells = subject->owner.detail->cells;
    plan_addition(additions, access, ADD_ONE,
                  place_in(cells[SITE_THREADS], subject, subject->thread, 0, 0));
    plan_addition(additions, access, ADD_WEIGHT,
                  place_in(cells[SITE_TRAFFIC], subject, access->cpu_node, access->page_node, 0));
    if (subject->owner.stack != NO_INDEX)
        plan_addition(additions, access, ADD_WEIGHT,
                      place_in(cells[SITE_STACKS], subject, subject->owner.stack, 0, 0));
    if (access->part != NO_PART) {
        plan_addition(additions, access, ADD_ONE,
                      place_in(cells[SITE_MAP], subject, subject->thread, access->part, 0));
        plan_addition(additions, access, ADD_ONE,
                      place_in(cells[SITE_HOMES], subject, access->page_node, access->part, 0));
    }
    plan_for_placer(slicer, cells[SITE_TOUCHES], access, additions);
}

static void make_additions(const Additions *additions)
{
    cells_prefetch(additions->places, additions->count);
    for (size_t i = 0; i < additions->count; i++) {
        double *cell = cell_at(additions->places[i]);
        const Access *access = additions->accesses[i];
        switch (additions->kinds[i]) {
        case ADD_ONE:
            cell[0]++;
            break;
        case ADD_WEIGHT:
            cell_add_weight(cell, &access->weight);
            break;
        case ADD_COUNTERS:
            counter_values_add_access(cell, access);
            break;
        case ADD_FOR_PLACER:
            cell[TOUCHES_INHERITED_SAMPLES] += access->placer.is_inherited;
            cell[TOUCHES_REMOTE_COST] += access->weight.remote_cost;
            break;
        }
    }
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
        count += slice_ids_identify(slicer->ids, &ids, &batch[count].subject);
    }
    for (RunTable table = 0; table < RUN_TABLE_COUNT; table++)
        find_cells(slicer, table, batch, count);
    Additions additions;
    additions.count = 0;
    for (size_t i = 0; i < count; i++) {
        count_in_run(slicer, &batch[i]);
        plan_details(slicer, &batch[i], &additions);
    }
    make_additions(&additions);
}

static void add_touch_in_run(const Slicer *slicer, RunTable table, const Subject *subject,
                             const FirstTouch *touch)
{
    CellKey key;
    if (key_in_run(table, subject, NULL, &key))
        counter_values_add_touch(cells_at(slicer->slices->run->cells[table], key), touch);
}

/* A touch that changes its owner has been counted for its thread and its line before. */
static void on_touch(void *context, const FirstTouch *touch)
{
    Slicer *slicer = context;
    Subject subject;
    if (!slice_ids_identify(slicer->ids, touch, &subject))
        return;
    const LocationIndex *code = &subject.code;
    add_touch_in_run(slicer, RUN_SITES, &subject, touch);
    if (!touch->changes_owner) {
        add_touch_in_run(slicer, RUN_THREADS, &subject, touch);
        add_touch_in_run(slicer, RUN_LINES, &subject, touch);
        if (code->routine)
            counter_values_add_touch(
                cell_at(place_in(code->routine, &subject, code->location, 0, 0)), touch);
    }
    if (!subject.owner.detail || code->line == NO_INDEX)
        return;
    double *cell = cell_at(place_in(subject.owner.detail->cells[SITE_TOUCHES], &subject, code->line,
                                    subject.thread, touch->page_node));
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
    g_autoptr(SliceIds) ids = slice_ids_new(model, code, slices);
    Slicer slicer = {model, ids, slices, last_samples};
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
