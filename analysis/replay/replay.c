#include "analysis/replay/replay.h"

#include "analysis/replay/blocks.h"
#include "analysis/replay/cpu_time.h"
#include "analysis/replay/pages.h"
#include "analysis/replay/pinning.h"
#include "analysis/replay/regions.h"
#include "analysis/replay/samples.h"
#include "analysis/replay/space.h"
#include "analysis/replay/surroundings.h"
#include "analysis/replay/tasks.h"
#include "base/page.h"
#include "proto/samplers.h"

Replay *replay_new(const AnalysisOptions *options, ReplaySink sink)
{
    Replay *replay = g_new0(Replay, 1);
    RunHistory *run = &replay->run;
    size_t *usage = &replay->usage;
    replay->options = *options;
    replay->sink = sink;
    replay->page_bytes = BASE_PAGE_BYTES;
    catalog_init(&run->catalog, usage);
    run->nodes = node_map_new(options->emulated, options);
    run->policies = g_array_new(FALSE, TRUE, sizeof(ModelPolicy));
    g_array_append_vals(run->policies, &(ModelPolicy){.mode_name = "default", .nodes = ""}, 1);
    run->region_names = g_ptr_array_new();
    run->idle_ns = g_array_new(FALSE, TRUE, sizeof(double));
    run->region_sets = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(RegionSet)), 1);
    replay->policy_ids = replay->region_ids = replay->touch_callers =
        table_make(sizeof(uint32_t), usage);
    replay->region_set_ids = replay->spaces.object_ids = table_make(sizeof(uint32_t), usage);
    replay->spaces.ranges = range_pool_make(usage);
    replay->spaces.objects = g_ptr_array_new_with_free_func(g_free);
    replay->location_traits = g_byte_array_new();
    tasks_init(replay);
    owners_init(replay);
    if (options->emulated)
        replay->emulation = emulation_new(options, usage);
    return replay;
}

void replay_preview_catalog(Replay *replay, const Np__Catalog *part)
{
    if (replay->emulation)
        emulation_preview_catalog(replay->emulation, part);
}

void replay_preview(Replay *replay, const Batch *batch)
{
    if (replay->emulation)
        emulation_preview(replay->emulation, batch);
}

static void choose_cost_unit(Replay *replay, const Np__Sampling *sampling)
{
    replay->run.is_hardware = sampling_is_hardware(sampling);
    replay->run.cost_unit = replay->run.is_hardware ? COST_EVENTS : COST_NS;
    replay->samples_loads = false;
    for (size_t i = 0; replay->run.is_hardware && i < sampling->n_events; i++) {
        const Np__SampledEvent *event = sampling->events[i];
        replay->samples_loads |= event->loads != 0;
        if (event->load_latency || event->store_latency)
            replay->run.cost_unit = COST_CYCLES;
    }
}

static void take_machine(Replay *replay, const Np__Machine *machine)
{
    RunHistory *run = &replay->run;
    if (__builtin_popcountll(machine->page_bytes) == 1)
        replay->page_bytes = machine->page_bytes;
    if (!replay->options.emulated) {
        node_map_free(run->nodes);
        run->nodes = node_map_new(machine->topology, &replay->options);
    }
    if (run->cache_bytes == 0)
        run->cache_bytes = reuse_cache_bytes(machine);
    if (run->cache_bytes > 0 && !replay->reuse) {
        replay->reuse = reuse_tracker_new(run->cache_bytes);
        replay->write_sharing = write_sharing_new();
    }
}

void replay_add_catalog(Replay *replay, const Np__Catalog *part)
{
    RunHistory *run = &replay->run;
    catalog_add(&run->catalog, part);
    if (part->run && part->run->start_ns > 0 && run->now_ns == 0) {
        run->start_ns = part->run->start_ns;
        replay->has_started = true;
    }
    if (part->sampling)
        choose_cost_unit(replay, part->sampling);
    if (part->machine)
        take_machine(replay, part->machine);
}

/* On a machine of one node, a thread that prefers that node for a range is taken to mean its own,
 * as numaprof_place_here() does. */
static void take_range_policy(Replay *replay, const Np__Event *event, uint64_t time_ns)
{
    Np__Policy policy = *event->policy;
    const Np__Machine *machine = replay->run.catalog.machine;
    uint32_t own_node = 0;
    if (replay->emulation && policy.mode == NP__POLICY__MODE__PREFERRED && policy.n_nodes == 1 &&
        machine && machine->topology && machine->topology->n_nodes == 1) {
        const Thread *caller = thread_get(replay, event->pid, event->tid, time_ns);
        own_node = node_map_node_of(replay->run.nodes, caller->home_cpu);
        policy.nodes = &own_node;
    }
    pages_bind(replay, process_get(replay, event->pid), &policy);
}

static void take_policy(Replay *replay, const Np__Event *event, uint64_t time_ns)
{
    if (event->policy->bytes > 0)
        take_range_policy(replay, event, time_ns);
    else
        pinning_set_policy(replay, thread_get(replay, event->pid, event->tid, time_ns),
                           policy_intern(replay, event->policy), time_ns);
}

static void take_migration(Replay *replay, const Np__Migration *migration, uint64_t time_ns)
{
    if (!time_is_selected(replay, time_ns) || replay->emulation)
        return;
    MigratedPages migrated = {time_ns, (double)migration->pages, migration->by_balancer};
    replay_emit(replay, (ReplayEvent){EVENT_MIGRATION, .migration = migrated});
}

static void take_event(Replay *replay, const Np__Event *event)
{
    uint64_t time_ns = run_time(&replay->run, event->time_ns);
    switch (event->what_case) {
    case NP__EVENT__WHAT_TASK_START:
        tasks_start(replay, event);
        break;
    case NP__EVENT__WHAT_TASK_EXIT:
        tasks_exit(replay, event);
        break;
    case NP__EVENT__WHAT_EXEC:
        tasks_exec(replay, event);
        break;
    case NP__EVENT__WHAT_RENAME:
        thread_rename(replay, thread_get(replay, event->pid, event->tid, time_ns),
                      event->rename->name);
        break;
    case NP__EVENT__WHAT_AFFINITY:
        pinning_set_affinity(replay, event);
        break;
    case NP__EVENT__WHAT_POLICY:
        take_policy(replay, event, time_ns);
        break;
    case NP__EVENT__WHAT_MAPPING:
        space_map(replay, process_get(replay, event->pid), event->mapping);
        break;
    case NP__EVENT__WHAT_UNMAPPING:
        space_unmap(replay, process_get(replay, event->pid), event->unmapping->address,
                    range_end(event->unmapping->address, event->unmapping->bytes));
        break;
    case NP__EVENT__WHAT_REMAPPING:
        space_remap(replay, process_get(replay, event->pid), event->remapping);
        break;
    case NP__EVENT__WHAT_MODULE_LOAD:
        space_load_module(replay, process_get(replay, event->pid), event->module_load);
        break;
    case NP__EVENT__WHAT_SMALL_BLOCKS:
        blocks_add_small(replay, event->small_blocks);
        break;
    case NP__EVENT__WHAT_MIGRATION:
        take_migration(replay, event->migration, time_ns);
        break;
    case NP__EVENT__WHAT_NODE_USAGE:
        tasks_note_usage(replay, event);
        break;
    case NP__EVENT__WHAT_CPU_TIME:
        cpu_time_add(replay, event);
        break;
    case NP__EVENT__WHAT_CONFINEMENT:
        surroundings_confine(replay, event);
        break;
    case NP__EVENT__WHAT_HEADROOM:
        surroundings_note_headroom(replay, event);
        break;
    case NP__EVENT__WHAT_CPU_WAIT:
        surroundings_note_cpu_wait(replay, event);
        break;
    case NP__EVENT__WHAT_LOSS:
        replay_emit(replay, (ReplayEvent){EVENT_LOSS,
                                          .loss = {event->loss->what, (double)event->loss->count}});
        break;
    default:
        break;
    }
}

static void take_record(Replay *replay, const Batch *batch, RecordKind kind, size_t index)
{
    uint64_t time_ns = run_time(&replay->run, batch_time_ns(batch, kind, index));
    /* A worker that lags goes on looking at the process after the recording has ended. */
    Np__Event__WhatCase what =
        kind == RECORD_EVENT ? batch->events[index]->what_case : NP__EVENT__WHAT__NOT_SET;
    bool is_look = kind == RECORD_PAGE_RUN || what == NP__EVENT__WHAT_NODE_USAGE ||
                   what == NP__EVENT__WHAT_CPU_TIME || what == NP__EVENT__WHAT_CONFINEMENT ||
                   what == NP__EVENT__WHAT_HEADROOM || what == NP__EVENT__WHAT_CPU_WAIT;
    if (!is_look)
        replay->run.now_ns = MAX(replay->run.now_ns, time_ns);
    if (kind == RECORD_EVENT)
        take_event(replay, batch->events[index]);
    else if (kind == RECORD_BLOCK)
        blocks_add(replay, &batch->blocks[index]);
    else if (kind == RECORD_PAGE_RUN)
        pages_see(replay, &batch->page_runs[index]);
    else if (kind == RECORD_TOUCH)
        pages_touch(replay, &batch->touches[index]);
    else
        regions_mark(replay, &batch->marks[index]);
}

void replay_add_batch(Replay *replay, const Batch *batch, size_t memory_limit)
{
    for (BatchCursor run = {0}; batch_next_run(batch, &run);) {
        if (!replay->has_started)
            replay->run.start_ns = batch_time_ns(batch, run.kind, run.begin);
        replay->has_started = true;
        if (run.kind > RECORD_BLOCK && replay->tasks.unplaced_stacks->len > 0)
            blocks_place_stacks(replay);
        if (run.kind == RECORD_SAMPLE) {
            samples_add(replay, batch->samples + run.begin, run.end - run.begin);
            continue;
        }
        for (size_t i = run.begin; i < run.end; i++) {
            take_record(replay, batch, run.kind, i);
            if (replay->usage > memory_limit)
                return;
        }
    }
}

const RunHistory *replay_history(const Replay *replay)
{
    return &replay->run;
}

size_t replay_usage(const Replay *replay)
{
    return replay->usage;
}

void replay_forget_memory(Replay *replay)
{
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, replay->tasks.processes);
    for (void *process; g_hash_table_iter_next(&processes, &process, NULL);)
        space_clear(process);
    for (guint i = 0; i < replay->spaces.objects->len; i++)
        shared_object_clear(replay->spaces.objects->pdata[i]);
    pool_clear(&replay->spaces.ranges);
}

void replay_free(Replay *replay)
{
    if (!replay)
        return;
    RunHistory *run = &replay->run;
    replay_forget_memory(replay);
    tasks_clear(replay);
    g_ptr_array_unref(replay->spaces.objects);
    g_byte_array_unref(replay->location_traits);
    Table *tables[] = {&replay->owners.ids, &replay->spaces.object_ids, &replay->policy_ids,
                       &replay->region_ids, &replay->region_set_ids,    &replay->touch_callers};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        table_clear(tables[i]);
    emulation_free(replay->emulation);
    reuse_tracker_free(replay->reuse);
    write_sharing_free(replay->write_sharing);
    g_array_unref(run->owners);
    g_array_unref(run->policies);
    g_ptr_array_unref(run->region_names);
    g_array_unref(run->region_sets);
    g_array_unref(run->idle_ns);
    node_map_free(run->nodes);
    catalog_clear(&run->catalog);
    g_free(replay);
}
