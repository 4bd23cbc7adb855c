/* Adds one analysis after another to a draft of the model. */
#include <string.h>

#include "analysis/model/draft.h"
#include "base/error.h"

static Registry registry_make(size_t item_bytes)
{
    return (Registry){g_array_new(FALSE, TRUE, (guint)item_bytes),
                      g_hash_table_new(g_str_hash, g_str_equal)};
}

Merger *merger_new(const AnalysisOptions *options)
{
    Merger *merger = g_new0(Merger, 1);
    if (options)
        merger->options = *options;
    merger->model = model_new();
    merger->modules = g_hash_table_new(g_str_hash, g_str_equal);
    merger->lines = registry_make(sizeof(ModelLine));
    merger->locations = registry_make(sizeof(DraftLocation));
    merger->sites = registry_make(sizeof(ModelSite));
    merger->stacks = registry_make(sizeof(DraftStack));
    merger->regions = registry_make(sizeof(Region));
    merger->policies = registry_make(sizeof(ModelPolicy));
    merger->notes = registry_make(sizeof(ModelNote));
    merger->threads = g_array_new(FALSE, TRUE, sizeof(ModelThread));
    merger->profiles = g_array_new(FALSE, TRUE, sizeof(ModelProfile));
    merger->ids = g_array_new(FALSE, TRUE, sizeof(DraftIds));
    merger->cache_lines = g_array_new(FALSE, TRUE, sizeof(DraftCacheLine));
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
        g_array_unref(ITEM(merger->regions, Region, i)->visits);
    Registry *registries[] = {&merger->lines,   &merger->locations, &merger->sites, &merger->stacks,
                              &merger->regions, &merger->policies,  &merger->notes};
    for (size_t i = 0; i < G_N_ELEMENTS(registries); i++) {
        g_array_unref(registries[i]->items);
        g_hash_table_unref(registries[i]->indexes);
    }
    g_hash_table_unref(merger->modules);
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

static const char *sampler_name(const Np__Sampling *sampling)
{
    static const char *const names[] = {"unknown", "timer", "pebs", "ibs"};
    return names[sampling && (unsigned)sampling->sampler < 4 ? sampling->sampler : 0];
}

static void take_first_facts(Model *model, const Analysis *analysis)
{
    static const Np__Machine no_machine = NP__MACHINE__INIT;
    static const Np__Sampling no_sampling = NP__SAMPLING__INIT;
    const Catalog *catalog = &analysis->catalog;
    model->machine = catalog->machine ? model_message(model, catalog->machine) : &no_machine;
    model->sampling = catalog->sampling ? model_message(model, catalog->sampling) : &no_sampling;
    model->topology = model_message(model, analysis->nodes->topology);
    model->coverage = catalog->coverage;
    model->sampler = sampler_name(catalog->sampling);
    model->cost_unit = analysis->cost_unit;
    model->is_hardware = analysis->is_hardware;
    model->complete = true;
    model->details = analysis->options.details;
    model->filter = model_text(model, analysis->options.filter_text);
}

static void take_facts(Merger *merger, const Analysis *analysis)
{
    Model *model = merger->model;
    const Np__Coverage *coverage = &analysis->catalog.coverage;
    const Np__Topology *topology = analysis->nodes->topology;
    merger->machines_differ |= topology->n_nodes != model->topology->n_nodes ||
                               topology->n_cpus != model->topology->n_cpus;
    model->coverage.first_touches = MIN(model->coverage.first_touches, coverage->first_touches);
    model->coverage.affinity = MIN(model->coverage.affinity, coverage->affinity);
    model->coverage.policy = MIN(model->coverage.policy, coverage->policy);
    model->coverage.migrations = MIN(model->coverage.migrations, coverage->migrations);
    model->coverage.placement = MIN(model->coverage.placement, coverage->placement);

    const Tallies *tallies = &analysis->tallies;
    model->lost_samples += tallies->lost[NP__LOSS__WHAT__SAMPLES];
    model->lost_kernel_events += tallies->lost[NP__LOSS__WHAT__KERNEL_EVENTS];
    model->lost_agent_events += tallies->lost[NP__LOSS__WHAT__AGENT_EVENTS];
    model->throttles += tallies->lost[NP__LOSS__WHAT__THROTTLES];
    merger->agent_samples += tallies->agent_samples;
    model->migrated_pages += tallies->migrated_pages;
    model->balancer_migrated_pages += tallies->balancer_migrated_pages;
    for (guint i = 0; i < analysis->catalog.notes->len; i++) {
        const ModelNote *note = &g_array_index(analysis->catalog.notes, ModelNote, i);
        merger_add_note(merger, note->code, note->text);
    }
    for (size_t i = 0; i < analysis->node_pages.count; i++) {
        const NodePages *given = table_value(&analysis->node_pages, i);
        NodePages *sum = table_get(&merger->node_pages, *table_key(&analysis->node_pages, i));
        sum->last_bytes += given->last_bytes;
        sum->peak_bytes += given->peak_bytes;
    }
    if (analysis->emulation)
        merger->emulated_workers =
            MAX(merger->emulated_workers, emulation_workers(analysis->emulation));
}

static void take_histories(Model *model, const Thread *given, ModelThread *thread)
{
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
    thread->stays.count = given->stays->len + (given->taken > 0);
    thread->stays.at = model_allocate(model, given->stays->len + 1, sizeof(NodeStay));
    for (guint i = 0; i < given->stays->len; i++)
        thread->stays.at[i] = g_array_index(given->stays, NodeStay, i);
    thread->stays.at[given->stays->len] = given->stay;
}

static void take_threads(Intake *intake, ModelProfile *profile)
{
    Merger *merger = intake->merger;
    for (guint i = 0; i < intake->analysis->threads->len; i++) {
        const Thread *given = intake->analysis->threads->pdata[i];
        ModelThread thread = {
            .index = merger->threads->len,
            .profile = merger->profiles->len,
            .pid = given->pid,
            .tid = given->tid,
            .name = model_text(merger->model, given->name ? given->name : ""),
            .begin_ns = given->begin_ns,
            .end_ns = given->has_ended ? given->end_ns : profile->duration_ns,
            .taken = given->taken,
            .counters = given->counters,
            .binding = given->affinity.binding,
            .main_node = given->taken > 0 ? given->stay.node : NODE_UNKNOWN,
            .node_changes = given->node_changes,
            .is_selected = given->is_selected,
        };
        for (Binding binding = 0; binding <= BINDING_FREE; binding++) {
            if (given->taken_by_binding[binding] > given->taken_by_binding[thread.binding])
                thread.binding = binding;
        }
        take_histories(merger->model, given, &thread);
        g_array_append_val(merger->threads, thread);
        profile->taken += given->taken;
        counters_add(&profile->counters, &given->counters);
    }
}

static bool has_counts(const Counters *counters)
{
    return counters && (counters->value[COUNTER_SAMPLES] > 0 ||
                        counters->value[COUNTER_FIRST_TOUCH_BYTES] != 0);
}

static void take_locations(Intake *intake)
{
    Merger *merger = intake->merger;
    for (guint id = 0; id < intake->analysis->locations->len; id++) {
        const LocationTally *tally = intake->analysis->locations->pdata[id];
        if (!tally || (tally->unaddressed == 0 && !has_counts(&tally->counters) &&
                       !has_counts(tally->placed)))
            continue;
        uint32_t index = intake_location(intake, id);
        DraftLocation *draft = ITEM(merger->locations, DraftLocation, index);
        if (!draft->counters)
            draft->counters = model_allocate(merger->model, 1, sizeof(Counters));
        draft->location.unaddressed += tally->unaddressed;
        counters_add(draft->counters, &tally->counters);
        ModelLine *line = ITEM(merger->lines, ModelLine, draft->line);
        counters_add(&line->counters, &tally->counters);
        if (tally->placed && !line->placed)
            line->placed = model_allocate(merger->model, 1, sizeof(Counters));
        if (tally->placed)
            counters_add(line->placed, tally->placed);
    }
}

static void take_owner(Intake *intake, uint32_t id, uint32_t index)
{
    const Owner *owner = owner_at(intake->analysis, id);
    Merger *merger = intake->merger;
    ModelSite *site = ITEM(merger->sites, ModelSite, index);
    site->is_shared |= owner->is_shared;
    site->is_pool |= owner->is_pool;
    site->is_per_thread |= owner->is_per_thread;
    site->is_remembered |= owner->is_remembered;
    site->has_small_blocks |= owner->has_small_blocks;
    site->allocations += owner->allocations;
    site->bytes += owner->bytes;
    site->peak_bytes += owner->peak_bytes;
    site->page_revisits += owner->page_revisits;
    site->shared_page_revisits += owner->shared_page_revisits;
    Weight weight = {0};
    if (owner->counters) {
        counters_add(&site->counters, owner->counters);
        weight = counters_weight(owner->counters);
    }
    if (weight.samples > 0)
        weight_add(table_get(&merger->site_profiles, (Key){index, merger->profiles->len}), &weight);
    DraftStack *draft = intake_stack(intake, index, owner->stack);
    if (draft) {
        intake->stacks[id] = draft->stack.id + 1;
        draft->stack.allocations += owner->allocations;
        draft->stack.bytes += owner->bytes;
        weight_add(&draft->stack.weight, &weight);
    }
}

static void take_owners(Intake *intake)
{
    for (guint id = 0; id < intake->analysis->owners->len; id++) {
        const Owner *owner = owner_at(intake->analysis, id);
        bool is_allocated =
            owner->allocations > 0 &&
            (owner->stack != 0 || owner->kind == OWNER_HEAP || owner->kind == OWNER_NAMED);
        intake->sites[id] = NO_SITE;
        if (is_allocated || has_counts(owner->counters)) {
            intake->sites[id] = intake_site(intake, owner);
            take_owner(intake, id, intake->sites[id]);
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

static void take_region(Intake *intake, const Region *given)
{
    Merger *merger = intake->merger;
    const char *name = model_text(merger->model, given->name);
    bool is_new = false;
    uint32_t index = registry_get(&merger->regions, name, &is_new);
    Region *sum = ITEM(merger->regions, Region, index);
    if (is_new)
        *sum = (Region){.name = name, .visits = g_array_new(FALSE, FALSE, sizeof(RegionVisit))};
    region_add(sum, given, intake->first_thread);
}

static void take_cache_line(Intake *intake, const SharedLine *given)
{
    const Thread *thread = intake->analysis->threads->pdata[given->thread];
    DraftCacheLine draft = {
        .line = cache_line_summary(given),
        .site = intake->sites[given->owner],
        .users = model_allocate(intake->merger->model, given->user_count, sizeof(LineUser)),
    };
    draft.line.pid = thread->pid;
    for (size_t i = 0; i < given->user_count; i++) {
        draft.users[i] = given->users[i];
        draft.users[i].thread += intake->first_thread;
        draft.users[i].location = intake_location(intake, given->users[i].location);
    }
    g_array_append_val(intake->merger->cache_lines, draft);
}

static ModelProfile describe_profile(Model *model, const Analysis *analysis, const char *path,
                                     const char *damage)
{
    static const Np__Run no_run = NP__RUN__INIT;
    const Catalog *catalog = &analysis->catalog;
    uint64_t end_ns = catalog->end ? analysis_time(analysis, catalog->end->time_ns) : 0;
    return (ModelProfile){
        .path = model_text(model, path),
        .run = catalog->run ? model_message(model, catalog->run) : &no_run,
        .end = model_message(model, catalog->end),
        .damage = model_text(model, damage),
        .duration_ns = MAX(analysis->now_ns, end_ns),
    };
}

bool merger_add(Merger *merger, Analysis *analysis, const char *path, const char *damage,
                GError **error)
{
    Model *model = merger->model;
    adder_settle(analysis->adder);
    if (merger->profiles->len == 0)
        take_first_facts(model, analysis);
    if (analysis->cost_unit != model->cost_unit)
        return error_set(error, ERROR_UNSUPPORTED,
                         "cannot merge %s: its costs are in %s, and those of %s in %s.\n"
                         "  Record all of them with the same --sampler",
                         path, cost_unit_name(analysis->cost_unit),
                         g_array_index(merger->profiles, ModelProfile, 0).path,
                         cost_unit_name(model->cost_unit));

    g_autofree uint32_t *sites = g_new(uint32_t, analysis->owners->len);
    g_autofree uint32_t *stacks = g_new0(uint32_t, analysis->owners->len);
    g_autofree uint32_t *locations = g_new0(uint32_t, analysis->catalog.locations->len + 1);
    g_autofree const ModelModule **modules =
        g_new0(const ModelModule *, analysis->catalog.modules->len + 1);
    Intake intake = {merger, analysis, merger->threads->len, sites, stacks, locations, modules};
    ModelProfile profile = describe_profile(model, analysis, path, damage);
    take_facts(merger, analysis);
    take_threads(&intake, &profile);
    take_locations(&intake);
    take_owners(&intake);
    take_timeline(merger, &analysis->timeline, profile.duration_ns);
    intake_cells(&intake);
    for (guint i = 0; i < analysis->regions->len; i++)
        take_region(&intake, analysis->regions->pdata[i]);
    for (size_t i = 0; analysis->cache_lines && i < cache_lines_count(analysis->cache_lines); i++)
        take_cache_line(&intake, cache_lines_at(analysis->cache_lines, i));

    profile.first_thread = intake.first_thread;
    if (model->details & DETAIL_TIMELINE) {
        profile.owner_sites.count = profile.owner_stacks.count = analysis->owners->len;
        profile.locations.count = analysis->catalog.locations->len + 1;
        DraftIds ids = {model_adopt(model, g_steal_pointer(&sites)),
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
