/* Adds one profile after another to the model in the making. */
#include <string.h>

#include "analysis/model/merger_state.h"
#include "base/error.h"
#include "proto/samplers.h"

static void clear_path(void *path)
{
    g_clear_pointer(&((CallPath *)path)->lifetimes, g_array_unref);
}

Merger *merger_new(const AnalysisOptions *options)
{
    Merger *merger = g_new0(Merger, 1);
    if (options)
        merger->options = *options;
    if (merger->options.memory_limit == 0)
        merger->options.memory_limit = DEFAULT_MEMORY_LIMIT;
    merger->model = model_new();
    merger->module_list = g_array_new(FALSE, FALSE, sizeof(ModelModule *));
    merger->modules = g_hash_table_new(g_str_hash, g_str_equal);
    merger->lines = registry_make(sizeof(ModelLine));
    merger->locations = registry_make(sizeof(MergedLocation));
    merger->sites = registry_make(sizeof(ModelSite));
    merger->stacks = registry_make(sizeof(MergedStack));
    merger->regions = registry_make(sizeof(MergedRegion));
    merger->policies = registry_make(sizeof(ModelPolicy));
    merger->fields = registry_make(sizeof(ModelField *));
    merger->notes = registry_make(sizeof(ModelNote));
    merger->paths = g_array_new(FALSE, TRUE, sizeof(CallPath));
    g_array_set_clear_func(merger->paths, clear_path);
    merger->threads = g_array_new(FALSE, TRUE, sizeof(ModelThread));
    merger->profiles = g_array_new(FALSE, TRUE, sizeof(ModelProfile));
    merger->ids = g_array_new(FALSE, TRUE, sizeof(MergedIds));
    merger->cache_lines = g_array_new(FALSE, TRUE, sizeof(MergedCacheLine));
    for (CellKind which = 0; which < CELLS_COUNT; which++)
        merger->cells[which] = cells_make(which, &merger->usage);
    merger->site_profiles = table_make(sizeof(Weight), &merger->usage);
    merger->node_pages = table_make(sizeof(NodePages), &merger->usage);
    timeline_init(&merger->timeline);
    return merger;
}

void merger_free(Merger *merger)
{
    if (!merger)
        return;
    for (guint i = 0; i < merger->regions.items->len; i++)
        region_times_clear(&ITEM(merger->regions, MergedRegion, i)->times);
    Registry *registries[] = {&merger->lines,  &merger->locations, &merger->sites,
                              &merger->stacks, &merger->regions,   &merger->policies,
                              &merger->notes,  &merger->fields};
    for (size_t i = 0; i < G_N_ELEMENTS(registries); i++)
        registry_clear(registries[i]);
    g_array_unref(merger->paths);
    g_hash_table_unref(merger->modules);
    g_array_unref(merger->module_list);
    g_array_unref(merger->threads);
    g_array_unref(merger->profiles);
    g_array_unref(merger->ids);
    g_array_unref(merger->cache_lines);
    for (CellKind which = 0; which < CELLS_COUNT; which++)
        table_clear(&merger->cells[which]);
    table_clear(&merger->site_profiles);
    table_clear(&merger->node_pages);
    model_free(merger->model);
    g_free(merger);
}

static void take_first_facts(Merger *merger, const RunHistory *run)
{
    Model *model = merger->model;
    static const Np__Machine no_machine = NP__MACHINE__INIT;
    static const Np__Sampling no_sampling = NP__SAMPLING__INIT;
    const Catalog *catalog = &run->catalog;
    model->machine = catalog->machine ? model_message(model, catalog->machine) : &no_machine;
    model->sampling = catalog->sampling ? model_message(model, catalog->sampling) : &no_sampling;
    model->topology = model_message(model, run->nodes->topology);
    model->coverage = catalog->coverage;
    model->sampler = sampling_name(catalog->sampling);
    model->cost_unit = run->cost_unit;
    model->is_hardware = run->is_hardware;
    model->complete = true;
    model->details = merger->options.details;
    model->filter = model_text(model, merger->options.filter_text);
}

static void take_facts(Merger *merger, const RunHistory *run, const Tally *tally)
{
    Model *model = merger->model;
    const Np__Coverage *coverage = &run->catalog.coverage;
    const Np__Topology *topology = run->nodes->topology;
    merger->machines_differ |= topology->n_nodes != model->topology->n_nodes ||
                               topology->n_cpus != model->topology->n_cpus;
    model->coverage.first_touches = MIN(model->coverage.first_touches, coverage->first_touches);
    model->coverage.affinity = MIN(model->coverage.affinity, coverage->affinity);
    model->coverage.policy = MIN(model->coverage.policy, coverage->policy);
    model->coverage.migrations = MIN(model->coverage.migrations, coverage->migrations);
    model->coverage.placement = MIN(model->coverage.placement, coverage->placement);

    model->lost_samples += tally->lost[NP__LOSS__WHAT__SAMPLES];
    model->lost_kernel_events += tally->lost[NP__LOSS__WHAT__KERNEL_EVENTS];
    model->lost_agent_events += tally->lost[NP__LOSS__WHAT__AGENT_EVENTS];
    model->throttles += tally->lost[NP__LOSS__WHAT__THROTTLES];
    model->lost_processes += tally->lost[NP__LOSS__WHAT__PROCESSES];
    model->thinned_samples += tally->lost[NP__LOSS__WHAT__THINNED];
    time_sums_add(&merger->time, &tally->time);
    merger->lacks_cache_sizes |= run->cache_bytes == 0;
    merger->unknown_element_cost += tally->unknown_element_cost;
    merger->agent_samples += tally->agent_samples;
    model->peak_bytes += run->peak_bytes;
    model->migrated_pages += tally->migrated_pages;
    model->balancer_migrated_pages += tally->balancer_migrated_pages;
    for (guint i = 0; i < run->catalog.notes->len; i++) {
        const ModelNote *note = &g_array_index(run->catalog.notes, ModelNote, i);
        merger_add_note(merger, note->code, note->text);
    }
    for (size_t i = 0; i < run->node_pages.count; i++) {
        const NodePages *given = table_value(&run->node_pages, i);
        NodePages *sum = table_get(&merger->node_pages, *table_key(&run->node_pages, i));
        sum->last_bytes += given->last_bytes;
        sum->peak_bytes += given->peak_bytes;
        spare_memory_keep_least(&sum->spare, given->spare);
    }
    if (run->left_sampled_cpus)
        merger_add_note(merger, "left-sampled-cpus",
                        "A rank is sampled on the CPUs that it starts with, and a thread was later "
                        "allowed on others. What it did there is missing. Start the rank on all "
                        "CPUs that it uses, or use the numaprofd service.");
    merger->reused_threads += run->reused_threads;
    merger->emulated_workers = MAX(merger->emulated_workers, run->emulated_workers);
}

static void take_histories(Model *model, const Thread *given, ModelThread *thread)
{
    const Confinement *confinement = given->confinement;
    thread->confinement =
        (Confinement){model_text(model, confinement->nodes), model_text(model, confinement->cpus),
                      model_text(model, confinement->cpuset), confinement->locked_bytes};
    thread->affinities.count = given->affinities->len;
    thread->affinities.at = model_allocate(model, given->affinities->len, sizeof(AffinityChange));
    for (guint i = 0; i < given->affinities->len; i++) {
        AffinityChange change = g_array_index(given->affinities, AffinityChange, i);
        change.cpus = model_text(model, change.cpus ? change.cpus : "");
        change.nodes = model_text(model, change.nodes ? change.nodes : "");
        thread->affinities.at[i] = change;
    }
    thread->policies.count = given->policies->len;
    thread->policies.at = model_allocate(model, given->policies->len, sizeof(PolicyChange));
    for (guint i = 0; i < given->policies->len; i++) {
        const PolicyChange *change = &g_array_index(given->policies, PolicyChange, i);
        thread->policies.at[i] =
            (PolicyChange){change->time_ns, model_policy(model, change->policy)};
    }
}

static void take_thread_sums(Model *model, const ThreadSums *sums, ModelThread *thread)
{
    const Stays *stays = &sums->stays;
    thread->taken = sums->taken;
    thread->counters = sums->counters;
    for (Binding binding = 0; binding <= BINDING_FREE; binding++) {
        if (sums->taken_by_binding[binding] > sums->taken_by_binding[thread->binding])
            thread->binding = binding;
    }
    if (!stays->has_begun)
        return;
    size_t earlier = stays->earlier ? stays->earlier->len : 0;
    thread->main_node = stays->present.node;
    thread->node_changes = stays->node_changes;
    thread->stays.count = earlier + 1;
    thread->stays.at = model_allocate(model, earlier + 1, sizeof(NodeStay));
    for (size_t i = 0; i < earlier; i++)
        thread->stays.at[i] = g_array_index(stays->earlier, NodeStay, i);
    thread->stays.at[earlier] = stays->present;
}

static void take_threads(MergeSource *source, ModelProfile *profile)
{
    Merger *merger = source->merger;
    for (guint i = 0; i < source->run->threads->len; i++) {
        const Thread *given = source->run->threads->pdata[i];
        ModelThread thread = {
            .index = merger->threads->len,
            .profile = merger->profiles->len,
            .pid = given->pid,
            .tid = given->tid,
            .name = model_text(merger->model, given->name ? given->name : ""),
            .begin_ns = given->begin_ns,
            .end_ns = given->has_ended ? given->end_ns : profile->duration_ns,
            .binding = given->affinity.binding,
            .main_node = NODE_UNKNOWN,
            .is_selected = given->is_selected,
        };
        const ThreadSums *sums = sums_find(&source->tally->threads, i);
        if (sums)
            take_thread_sums(merger->model, sums, &thread);
        take_histories(merger->model, given, &thread);
        g_array_append_val(merger->threads, thread);
        profile->taken += thread.taken;
        counters_add(&profile->counters, &thread.counters);
    }
}

static bool has_counts(const Counters *counters)
{
    return counters->value[COUNTER_SAMPLES] > 0 || counters->value[COUNTER_FIRST_TOUCH_BYTES] != 0;
}

static void take_locations(MergeSource *source)
{
    static const LocationSums nothing;
    Merger *merger = source->merger;
    const Tally *tally = source->tally;
    for (guint id = 0; id < MAX(tally->locations.items->len, tally->placed.items->len); id++) {
        const LocationSums *sums = sums_find(&tally->locations, id);
        const Counters *placed = sums_find(&tally->placed, id);
        if (!sums && !placed)
            continue;
        sums = sums ? sums : &nothing;
        uint32_t index = merge_location(source, id);
        MergedLocation *merged = ITEM(merger->locations, MergedLocation, index);
        if (!merged->counters)
            merged->counters = model_allocate(merger->model, 1, sizeof(Counters));
        merged->location.unaddressed += sums->unaddressed;
        counters_add(merged->counters, &sums->counters);
        ModelLine *line = ITEM(merger->lines, ModelLine, merged->line);
        counters_add(&line->counters, &sums->counters);
        if (placed && !line->placed)
            line->placed = model_allocate(merger->model, 1, sizeof(Counters));
        if (placed)
            counters_add(line->placed, placed);
    }
}

static void take_owner(MergeSource *source, uint32_t id, uint32_t index)
{
    const Owner *owner = owner_at(source->run, id);
    Merger *merger = source->merger;
    ModelSite part = {
        .is_shared = owner->is_shared,
        .is_pool = owner->is_pool,
        .is_per_thread = owner->is_per_thread,
        .is_remembered = owner->is_remembered,
        .is_populated = owner->is_populated,
        .is_hugetlb = owner->is_hugetlb,
        .has_small_blocks = owner->has_small_blocks,
        .allocations = owner->allocations,
        .bytes = owner->bytes,
        .peak_bytes = owner->peak_bytes,
    };
    const OwnerSums *sums = sums_find(&source->tally->owners, id);
    if (sums) {
        part.revisits = sums->revisits;
        part.steps = sums->jumps.steps;
        part.jumps = jumps_both_ways(&sums->jumps);
        part.counters = sums->counters;
    }
    site_add(ITEM(merger->sites, ModelSite, index), &part);
    call_path_add_lifetime(&g_array_index(merger->paths, CallPath, index), source, owner);
    Weight weight = counters_weight(&part.counters);
    if (weight.samples > 0)
        weight_add(table_get(&merger->site_profiles, (Key){index, merger->profiles->len}), &weight);
    MergedStack *merged = merge_stack(source, index, owner->stack);
    if (merged) {
        source->stacks[id] = merged->stack.id + 1;
        merged->stack.allocations += owner->allocations;
        merged->stack.bytes += owner->bytes;
        weight_add(&merged->stack.weight, &weight);
    }
}

static void take_owners(MergeSource *source)
{
    for (guint id = 0; id < source->run->owners->len; id++) {
        const Owner *owner = owner_at(source->run, id);
        bool is_allocated =
            owner->allocations > 0 &&
            (owner->stack != 0 || owner->kind == OWNER_HEAP || owner->kind == OWNER_NAMED);
        source->sites[id] = NO_SITE;
        const OwnerSums *sums = sums_find(&source->tally->owners, id);
        if (is_allocated || (sums && has_counts(&sums->counters))) {
            source->sites[id] = merge_site(source, owner);
            take_owner(source, id, source->sites[id]);
        }
    }
}

static void take_timeline(Merger *merger, const Timeline *given, uint64_t duration_ns)
{
    timeline_widen(&merger->timeline, &merger->cells[CELLS_BINS],
                   MAX(given->bin_ns, duration_ns / TIMELINE_MAX_BINS + 1));
    uint64_t factor = merger->timeline.bin_ns / given->bin_ns;
    for (size_t i = 0; i < TIMELINE_MAX_BINS; i++)
        timeline_bin_add(&merger->timeline.bins[i / factor], &given->bins[i]);
}

static MergedRegion *region_of(MergeSource *source, uint32_t id)
{
    Merger *merger = source->merger;
    const char *name = model_text(merger->model, source->run->region_names->pdata[id]);
    bool is_new = false;
    uint32_t index = registry_get(&merger->regions, name, &is_new);
    MergedRegion *region = ITEM(merger->regions, MergedRegion, index);
    region->name = name;
    return region;
}

static void take_regions(MergeSource *source)
{
    const RunHistory *run = source->run;
    for (guint id = 0; id < run->region_names->len; id++) {
        MergedRegion *region = region_of(source, id);
        const RegionTimes *times = sums_find(&source->tally->regions, id);
        if (times)
            region_times_add(&region->times, times, source->first_thread, &source->merger->usage);
    }
    for (guint id = 1; id < run->region_sets->len; id++) {
        const Counters *counters = sums_find(&source->tally->region_sets, id);
        for (uint32_t set = id; counters && set != 0; set = region_set_at(run, set)->outer)
            counters_add(&region_of(source, region_set_at(run, set)->region)->counters, counters);
    }
}

static void take_cache_line(MergeSource *source, const SharedLine *given)
{
    const Thread *thread = source->run->threads->pdata[given->thread];
    MergedCacheLine merged = {
        .line = {.pid = thread->pid,
                 .address = given->address,
                 .offset = given->offset,
                 .weight = given->weight,
                 .hitm = given->hitm,
                 .handovers = given->handovers,
                 .writer_nodes = shared_line_writer_nodes(given),
                 .writer_threads = shared_line_writer_threads(given),
                 .is_false_sharing = !given->shares_an_offset,
                 .users.count = given->user_count},
        .site = source->sites[given->owner],
        .users = model_allocate(source->merger->model, given->user_count, sizeof(LineUser)),
    };
    for (size_t i = 0; i < given->user_count; i++) {
        merged.users[i] = given->users[i];
        merged.users[i].thread += source->first_thread;
        merged.users[i].location = merge_location(source, given->users[i].location);
        merged.users[i].field = merge_field(source, given->users[i].field);
    }
    g_array_append_val(source->merger->cache_lines, merged);
}

static ModelProfile describe_profile(Model *model, const RunHistory *run, const char *path,
                                     const char *damage)
{
    static const Np__Run no_run = NP__RUN__INIT;
    const Catalog *catalog = &run->catalog;
    uint64_t end_ns = catalog->end ? run_time(run, catalog->end->time_ns) : 0;
    return (ModelProfile){
        .path = model_text(model, path),
        .run = catalog->run ? model_message(model, catalog->run) : &no_run,
        .end = model_message(model, catalog->end),
        .damage = model_text(model, damage),
        .duration_ns = MAX(run->now_ns, end_ns),
        .idle_ns = {model_adopt(model,
                                g_memdup2(run->idle_ns->data, run->idle_ns->len * sizeof(double))),
                    run->idle_ns->len},
    };
}

bool merger_add(Merger *merger, const RunHistory *run, Tally *tally, bool is_spent,
                const char *path, const char *damage, GError **error)
{
    Model *model = merger->model;
    if (merger->profiles->len == 0)
        take_first_facts(merger, run);
    if (merger->usage > merger->options.memory_limit)
        return error_set(error, ERROR_LIMIT,
                         "the profiles together have more sites and threads than fit in %zu MiB.\n"
                         "  Report on fewer of them",
                         merger->options.memory_limit >> 20);
    if (run->cost_unit != model->cost_unit)
        return error_set(error, ERROR_UNSUPPORTED,
                         "cannot merge %s: its costs are in %s, and those of %s in %s.\n"
                         "  Record all of them with the same --sampler",
                         path, cost_unit_name(run->cost_unit),
                         g_array_index(merger->profiles, ModelProfile, 0).path,
                         cost_unit_name(model->cost_unit));

    g_autofree uint32_t *sites = g_new(uint32_t, run->owners->len);
    g_autofree uint32_t *stacks = g_new0(uint32_t, run->owners->len);
    g_autofree uint32_t *locations = g_new0(uint32_t, run->catalog.locations->len + 1);
    g_autofree const ModelModule **modules =
        g_new0(const ModelModule *, run->catalog.modules->len + 1);
    MergeSource source = {merger,    run,     tally,   merger->threads->len, sites, stacks,
                          locations, modules, is_spent};
    ModelProfile profile = describe_profile(model, run, path, damage);
    take_facts(merger, run, tally);
    take_threads(&source, &profile);
    for (guint id = 0; id <= run->catalog.modules->len; id++)
        merge_module(&source, id);
    take_locations(&source);
    take_owners(&source);
    take_timeline(merger, &tally->timeline, profile.duration_ns);
    merge_cells(&source);
    take_regions(&source);
    for (size_t i = 0; tally->cache_lines && i < cache_lines_count(tally->cache_lines); i++)
        take_cache_line(&source, cache_lines_at(tally->cache_lines, i));

    profile.first_thread = source.first_thread;
    if (model->details & DETAIL_TIMELINE) {
        profile.owner_sites.count = profile.owner_stacks.count = run->owners->len;
        profile.locations.count = run->catalog.locations->len + 1;
        MergedIds ids = {model_adopt(model, g_steal_pointer(&sites)),
                         model_adopt(model, g_steal_pointer(&stacks)),
                         model_adopt(model, g_steal_pointer(&locations))};
        g_array_append_val(merger->ids, ids);
    }
    model->complete &= !damage;
    model->duration_ns = MAX(model->duration_ns, profile.duration_ns);
    model->taken += profile.taken;
    counters_add(&model->total, &profile.counters);
    g_array_append_val(merger->profiles, profile);
    return true;
}
