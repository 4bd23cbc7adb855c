/* Takes records in time order, and hands each to the part of the analysis that it concerns. */
#include <string.h>

#include "analysis/model/merger.h"
#include "analysis/replay/frames.h"
#include "analysis/replay/state.h"
#include "analysis/tally/cache_lines.h"
#include "base/error.h"

#define DEFAULT_MEMORY_LIMIT ((size_t)8 << 30)

Table cells_make(CellKind which, size_t *usage)
{
    static const size_t sizes[CELLS_COUNT] = {
        [CELLS_TOUCHERS] = sizeof(ToucherCell),
        [CELLS_NODES] = sizeof(NodeCell),
        [CELLS_THREAD_PARTS] = sizeof(float[SITE_PARTS]),
        [CELLS_NODE_PARTS] = sizeof(NodePartsCell),
    };
    return table_make(sizes[which] ? sizes[which] : sizeof(Weight), usage);
}

Analysis *analysis_new(const AnalysisOptions *options)
{
    Analysis *analysis = g_new0(Analysis, 1);
    size_t *usage = &analysis->usage;
    if (options)
        analysis->options = *options;
    if (analysis->options.memory_limit == 0)
        analysis->options.memory_limit = DEFAULT_MEMORY_LIMIT;
    analysis->ranges = range_pool_make(usage);
    analysis->counters = pool_make(sizeof(LocationTally), usage);
    catalog_init(&analysis->catalog, usage);
    analysis->nodes = node_map_new(analysis->options.emulated, &analysis->options);
    analysis->threads = g_ptr_array_new_with_free_func(thread_free);
    analysis->processes = g_ptr_array_new_with_free_func(process_free);
    analysis->unplaced_stacks = g_ptr_array_new();
    analysis->owners = g_array_new(FALSE, TRUE, sizeof(Owner));
    analysis->objects = g_ptr_array_new_with_free_func(g_free);
    analysis->policies = g_array_new(FALSE, TRUE, sizeof(ModelPolicy));
    analysis->locations = g_ptr_array_new();
    analysis->regions = g_ptr_array_new_with_free_func(region_free);
    analysis->thread_ids = analysis->process_ids = table_make(sizeof(void *), usage);
    analysis->owner_ids = analysis->object_ids = table_make(sizeof(uint32_t), usage);
    analysis->policy_ids = analysis->region_ids = table_make(sizeof(uint32_t), usage);
    analysis->node_pages = table_make(sizeof(NodePages), usage);
    analysis->adder = adder_new(analysis->cells);
    for (CellKind which = SUMMED_TABLES; which < CELLS_COUNT; which++)
        analysis->cells[which] = cells_make(which, usage);
    timeline_init(&analysis->timeline);
    analysis->unjudged = (Access){.profile = analysis->options.profile,
                                  .page_node = NODE_UNKNOWN,
                                  .place = PLACE_UNPLACED,
                                  .part = NO_PART};

    g_array_set_size(analysis->owners, 1);
    ModelPolicy standard = {.mode_name = "default", .nodes = ""};
    g_array_append_val(analysis->policies, standard);
    analysis->short_lived_owner = owner_intern(
        analysis, (Owner){OWNER_UNNAMED, .text = "short-lived small blocks", .is_pool = true});
    analysis->unmapped_owner =
        owner_intern(analysis, (Owner){OWNER_UNNAMED, .text = "unknown memory", .is_pool = true});
    analysis->own_memory = owner_intern(
        analysis, (Owner){OWNER_UNNAMED, .text = "numaprof's own memory", .is_pool = true});
    if (analysis->options.details & DETAIL_CACHE_LINES)
        analysis->cache_lines = cache_lines_new(usage);
    if (analysis->options.details & DETAIL_HUGE_PAGES)
        analysis->page_visits = g_new0(PageVisit, 1 << PAGE_VISIT_BITS);
    if (analysis->options.emulated)
        analysis->emulation = emulation_new(usage);
    return analysis;
}

static bool location_passes(const Analysis *analysis, uint32_t id)
{
    const AnalysisOptions *options = &analysis->options;
    const CatalogLocation *location = catalog_get(analysis->catalog.locations, id);
    if (!location)
        return !options->module && !options->function;
    const CatalogModule *module = catalog_get(analysis->catalog.modules, location->module);
    if (options->module && !(module && pattern_matches(options->module, module->facts.path)))
        return false;
    for (size_t i = 0; options->function && i < location->frames.count; i++) {
        if (pattern_matches(options->function, location->frames.at[i].function))
            return true;
    }
    return !options->function;
}

LocationTally *location_tally(Analysis *analysis, uint32_t location)
{
    if (location >= analysis->locations->len)
        g_ptr_array_set_size(analysis->locations, (int)location + 1);
    LocationTally *tally = analysis->locations->pdata[location];
    if (!tally) {
        tally = analysis->locations->pdata[location] = pool_take(&analysis->counters);
        tally->is_selected = location_passes(analysis, location);
        tally->is_in_agent = location_is_in_agent(&analysis->catalog, location);
    }
    return tally;
}

static bool within_limit(const Analysis *analysis, GError **error)
{
    if (analysis->usage + adder_usage(analysis->adder) <= analysis->options.memory_limit)
        return true;
    return error_set(error, ERROR_LIMIT,
                     "the profile has more blocks, pages, threads or sites than fit in %zu MiB.\n"
                     "  Report it on a machine with more memory, or record a shorter run",
                     analysis->options.memory_limit >> 20);
}

static void choose_cost_unit(Analysis *analysis, const Np__Sampling *sampling)
{
    analysis->is_hardware = sampling->sampler == NP__SAMPLING__SAMPLER__PEBS ||
                            sampling->sampler == NP__SAMPLING__SAMPLER__IBS;
    analysis->cost_unit = analysis->is_hardware ? COST_EVENTS : COST_NS;
    analysis->samples_loads = false;
    for (size_t i = 0; analysis->is_hardware && i < sampling->n_events; i++) {
        const Np__SampledEvent *event = sampling->events[i];
        analysis->samples_loads |= event->loads != 0;
        if (event->load_latency || event->store_latency)
            analysis->cost_unit = COST_CYCLES;
    }
}

static bool take_catalog(void *context, const Np__Catalog *part, GError **error)
{
    Analysis *analysis = context;
    catalog_add(&analysis->catalog, part);
    if (part->run && part->run->start_ns > 0 && analysis->now_ns == 0) {
        analysis->start_ns = part->run->start_ns;
        analysis->has_started = true;
    }
    if (part->sampling)
        choose_cost_unit(analysis, part->sampling);
    if (part->machine && !analysis->options.emulated) {
        node_map_free(analysis->nodes);
        analysis->nodes = node_map_new(part->machine->topology, &analysis->options);
    }
    return within_limit(analysis, error);
}

static void take_policy(Analysis *analysis, const Np__Event *event, uint64_t time_ns)
{
    if (event->policy->bytes > 0)
        pages_bind(analysis, process_get(analysis, event->pid), event->policy);
    else
        pinning_set_policy(analysis, thread_get(analysis, event->pid, event->tid, time_ns),
                           policy_intern(analysis, event->policy), time_ns);
}

static void take_migration(Analysis *analysis, const Np__Migration *migration, uint64_t time_ns)
{
    if (!time_is_selected(analysis, time_ns) || analysis->emulation)
        return;
    double pages = (double)migration->pages;
    analysis->tallies.migrated_pages += pages;
    if (migration->by_balancer)
        analysis->tallies.balancer_migrated_pages += pages;
    if (analysis->options.details & DETAIL_TIMELINE)
        analysis->timeline.bins[timeline_bin(analysis, time_ns)].migrated_pages += pages;
}

static void take_event(Analysis *analysis, const Np__Event *event)
{
    uint64_t time_ns = analysis_time(analysis, event->time_ns);
    switch (event->what_case) {
    case NP__EVENT__WHAT_TASK_START:
        tasks_start(analysis, event);
        break;
    case NP__EVENT__WHAT_TASK_EXIT:
        tasks_exit(analysis, event);
        break;
    case NP__EVENT__WHAT_EXEC:
        tasks_exec(analysis, event);
        break;
    case NP__EVENT__WHAT_RENAME:
        thread_rename(analysis, thread_get(analysis, event->pid, event->tid, time_ns),
                      event->rename->name);
        break;
    case NP__EVENT__WHAT_AFFINITY:
        pinning_set_affinity(analysis, event);
        break;
    case NP__EVENT__WHAT_POLICY:
        take_policy(analysis, event, time_ns);
        break;
    case NP__EVENT__WHAT_MAPPING:
        space_map(analysis, process_get(analysis, event->pid), event->mapping);
        break;
    case NP__EVENT__WHAT_UNMAPPING:
        space_unmap(analysis, process_get(analysis, event->pid), event->unmapping->address,
                    range_end(event->unmapping->address, event->unmapping->bytes));
        break;
    case NP__EVENT__WHAT_REMAPPING:
        space_remap(analysis, process_get(analysis, event->pid), event->remapping);
        break;
    case NP__EVENT__WHAT_MODULE_LOAD:
        space_load_module(analysis, process_get(analysis, event->pid), event->module_load);
        break;
    case NP__EVENT__WHAT_SMALL_BLOCKS:
        blocks_add_small(analysis, event->small_blocks);
        break;
    case NP__EVENT__WHAT_MIGRATION:
        take_migration(analysis, event->migration, time_ns);
        break;
    case NP__EVENT__WHAT_NODE_USAGE:
        tasks_note_usage(analysis, event);
        break;
    case NP__EVENT__WHAT_LOSS:
        if ((unsigned)event->loss->what < G_N_ELEMENTS(analysis->tallies.lost))
            analysis->tallies.lost[event->loss->what] += (double)event->loss->count;
        break;
    default:
        break;
    }
}

static void take_record(Analysis *analysis, const Batch *batch, RecordKind kind, size_t index)
{
    uint64_t time_ns = analysis_time(analysis, batch_time_ns(batch, kind, index));
    /* A worker that lags goes on looking at pages after the recording has ended. */
    bool is_look =
        kind == RECORD_PAGE_RUN ||
        (kind == RECORD_EVENT && batch->events[index]->what_case == NP__EVENT__WHAT_NODE_USAGE);
    if (!is_look)
        analysis->now_ns = MAX(analysis->now_ns, time_ns);
    if (kind == RECORD_EVENT)
        take_event(analysis, batch->events[index]);
    else if (kind == RECORD_BLOCK)
        blocks_add(analysis, &batch->blocks[index]);
    else if (kind == RECORD_PAGE_RUN)
        pages_see(analysis, &batch->page_runs[index]);
    else if (kind == RECORD_TOUCH)
        pages_touch(analysis, &batch->touches[index]);
    else
        regions_mark(analysis, &batch->marks[index]);
}

static bool take_batch(void *context, const Batch *batch, GError **error)
{
    Analysis *analysis = context;
    for (BatchCursor run = {0}; batch_next_run(batch, &run);) {
        if (!analysis->has_started)
            analysis->start_ns = batch_time_ns(batch, run.kind, run.begin);
        analysis->has_started = true;
        if (run.kind > RECORD_BLOCK && analysis->unplaced_stacks->len > 0)
            blocks_place_stacks(analysis);
        if (run.kind == RECORD_SAMPLE) {
            samples_add(analysis, batch->samples + run.begin, run.end - run.begin);
            continue;
        }
        for (size_t i = run.begin; i < run.end; i++) {
            take_record(analysis, batch, run.kind, i);
            if (!within_limit(analysis, error))
                return false;
        }
    }
    return within_limit(analysis, error);
}

RecordSink analysis_sink(Analysis *analysis)
{
    return (RecordSink){take_catalog, take_batch, analysis};
}

static bool preview_batch(void *context, const Batch *batch, GError **error)
{
    Analysis *analysis = context;
    if (analysis->emulation)
        emulation_preview(analysis->emulation, batch);
    return within_limit(analysis, error);
}

RecordSink analysis_preview_sink(Analysis *analysis)
{
    return (RecordSink){NULL, preview_batch, analysis};
}

Model *analysis_model(Analysis *analysis)
{
    Merger *merger = merger_new(&analysis->options);
    merger_add(merger, analysis, NULL, NULL, NULL);
    return merger_finish(merger);
}

void analysis_reset_counters(Analysis *analysis)
{
    adder_settle(analysis->adder);
    for (CellKind which = 0; which < CELLS_COUNT; which++)
        table_clear(&analysis->cells[which]);
    for (guint i = 0; i < analysis->owners->len; i++) {
        Owner *owner = owner_at(analysis, i);
        owner->page_revisits = owner->shared_page_revisits = 0;
        if (owner->counters)
            *owner->counters = (Counters){0};
    }
    for (guint i = 0; i < analysis->locations->len; i++) {
        LocationTally *tally = analysis->locations->pdata[i];
        if (tally && tally->placed)
            *tally->placed = (Counters){0};
        if (tally)
            *tally = (LocationTally){.placed = tally->placed,
                                     .is_selected = tally->is_selected,
                                     .is_in_agent = tally->is_in_agent};
    }
    for (guint i = 0; i < analysis->threads->len; i++) {
        Thread *thread = analysis->threads->pdata[i];
        thread->counters = (Counters){0};
        thread->taken = 0;
        thread->node_changes = 0;
        memset(thread->taken_by_binding, 0, sizeof thread->taken_by_binding);
    }
    for (guint i = 0; i < analysis->regions->len; i++) {
        Region *region = analysis->regions->pdata[i];
        *region = (Region){.name = region->name, .visits = g_array_set_size(region->visits, 0)};
    }
    analysis->tallies = (Tallies){0};
    timeline_init(&analysis->timeline);
    if (analysis->cache_lines) {
        cache_lines_free(analysis->cache_lines);
        analysis->cache_lines = cache_lines_new(&analysis->usage);
    }
}

void analysis_forget_memory(Analysis *analysis)
{
    for (guint i = 0; i < analysis->processes->len; i++)
        space_clear(analysis->processes->pdata[i]);
    for (guint i = 0; i < analysis->objects->len; i++)
        shared_object_clear(analysis->objects->pdata[i]);
    pool_clear(&analysis->ranges);
}

void analysis_free(Analysis *analysis)
{
    if (!analysis)
        return;
    adder_free(analysis->adder);
    analysis_forget_memory(analysis);
    pool_clear(&analysis->counters);
    g_array_unref(analysis->owners);
    g_array_unref(analysis->policies);
    GPtrArray *lists[] = {analysis->threads, analysis->processes, analysis->unplaced_stacks,
                          analysis->objects, analysis->locations, analysis->regions};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    Table *tables[] = {&analysis->thread_ids, &analysis->process_ids, &analysis->owner_ids,
                       &analysis->object_ids, &analysis->policy_ids,  &analysis->region_ids,
                       &analysis->node_pages};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        table_clear(tables[i]);
    for (CellKind which = SUMMED_TABLES; which < CELLS_COUNT; which++)
        table_clear(&analysis->cells[which]);
    cache_lines_free(analysis->cache_lines);
    g_free(analysis->page_visits);
    emulation_free(analysis->emulation);
    node_map_free(analysis->nodes);
    catalog_clear(&analysis->catalog);
    g_free(analysis);
}
