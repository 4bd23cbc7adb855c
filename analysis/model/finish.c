/* Finishes the model: sorts it, and replaces indexes by pointers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/model/merger_state.h"
#include "analysis/model/order.h"

static int by_counters(const Counters *a, const Counters *b)
{
    static const Counter keys[] = {COUNTER_COST, COUNTER_STORE_WEIGHT, COUNTER_SAMPLES,
                                   COUNTER_FIRST_TOUCH_BYTES};
    int order = 0;
    for (size_t i = 0; order == 0 && i < G_N_ELEMENTS(keys); i++)
        order = falling(a->value[keys[i]], b->value[keys[i]]);
    return order;
}

ORDER(site_order, ModelSite,
      either(by_counters(&a->counters, &b->counters),
             either(falling(a->bytes, b->bytes), strcmp(a->key, b->key))))
ORDER(line_order, ModelLine,
      either(by_counters(&a->counters, &b->counters),
             either(strcmp(a->name, b->name), strcmp(a->key, b->key))))
ORDER(region_order, ModelRegion,
      either(by_counters(&a->counters, &b->counters), falling(a->total_ns, b->total_ns)))
ORDER(stack_order, SiteStack,
      either(BY_WEIGHT(&a->weight, &b->weight), falling(a->bytes, b->bytes)))
ORDER(cache_line_order, ModelCacheLine, BY_WEIGHT(&a->weight, &b->weight))
ORDER(line_user_order, CacheLineUser, falling(a->samples, b->samples))
ORDER(node_pages_order, NodePages, a->node - b->node)

/* Hands the array's items to the model. The result is not NULL, even for none. */
static void *take_items(Model *model, GArray *array, size_t *count)
{
    void *items = g_array_steal(array, count);
    return items ? model_adopt(model, items) : model_allocate(model, 1, 1);
}

static void finish_code(Merger *merger)
{
    static const Counters nothing;
    Model *model = merger->model;
    model->lines.at = take_items(model, merger->lines.items, &model->lines.count);
    for (size_t i = 0; i < model->lines.count; i++)
        model->lines.at[i].index = (uint32_t)i;
    qsort(model->lines.at, model->lines.count, sizeof(ModelLine), line_order);
    g_autofree const ModelLine **sorted = g_new(const ModelLine *, model->lines.count + 1);
    for (size_t i = 0; i < model->lines.count; i++) {
        sorted[model->lines.at[i].index] = &model->lines.at[i];
        model->lines.at[i].index = (uint32_t)i;
    }
    model->locations.count = merger->locations.items->len;
    model->locations.at = model_allocate(model, model->locations.count, sizeof(ModelLocation));
    for (size_t i = 0; i < model->locations.count; i++) {
        const MergedLocation *merged = ITEM(merger->locations, MergedLocation, i);
        model->locations.at[i] = merged->location;
        model->locations.at[i].line = sorted[merged->line];
        model->locations.at[i].counters = merged->counters ? merged->counters : &nothing;
    }
}

static uint16_t busiest_cpu_node(const ModelThread *thread)
{
    uint16_t busiest = thread->main_node;
    double most = 0;
    double sum = 0;
    for (size_t i = 0; i < thread->matrix.count; i++) {
        const MatrixCell *cell = &thread->matrix.at[i];
        sum = cell->weight.samples + (i > 0 && cell[-1].cpu_node == cell->cpu_node ? sum : 0);
        if (sum > most) {
            most = sum;
            busiest = cell->cpu_node;
        }
    }
    return busiest;
}

static void finish_threads(Merger *merger)
{
    Model *model = merger->model;
    model->threads.at = take_items(model, merger->threads, &model->threads.count);
    merger_list_matrices(merger);
    for (size_t i = 0; i < model->threads.count; i++)
        model->threads.at[i].main_node = busiest_cpu_node(&model->threads.at[i]);
}

static void finish_stacks(Merger *merger)
{
    Model *model = merger->model;
    const GArray *merged_stacks = merger->stacks.items;
    for (guint i = 0; i < merged_stacks->len; i++)
        model->sites.at[g_array_index(merged_stacks, MergedStack, i).site].stacks.count++;
    SiteStack *next = model_allocate(model, merged_stacks->len, sizeof(SiteStack));
    for (size_t i = 0; i < model->sites.count; i++) {
        model->sites.at[i].stacks.at = next;
        next += model->sites.at[i].stacks.count;
        model->sites.at[i].stacks.count = 0;
    }
    for (guint i = 0; i < merged_stacks->len; i++) {
        const MergedStack *merged = &g_array_index(merged_stacks, MergedStack, i);
        ModelSite *site = &model->sites.at[merged->site];
        SiteStack *stack = &site->stacks.at[site->stacks.count++];
        *stack = merged->stack;
        stack->locations.at = model_allocate(model, stack->locations.count, sizeof(void *));
        for (size_t k = 0; k < stack->locations.count; k++)
            stack->locations.at[k] = &model->locations.at[merged->locations[k]];
    }
    for (size_t i = 0; i < model->sites.count; i++) {
        ModelSite *site = &model->sites.at[i];
        qsort(site->stacks.at, site->stacks.count, sizeof(SiteStack), stack_order);
        site->allocator = site->stacks.count > 0 ? site->stacks.at[0].allocator : NULL;
    }
}

static void finish_node_pages(Merger *merger)
{
    Model *model = merger->model;
    const Table *cells = &merger->cells[CELLS_NODES];
    for (size_t i = 0; i < model->topology->n_nodes; i++)
        table_get(&merger->node_pages, (Key){model->topology->nodes[i]->id});
    for (size_t i = 0; i < cells->count; i++) {
        NodePages *pages = table_get(&merger->node_pages, (Key){table_key(cells, i)->b});
        pages->touched_bytes += ((const NodeCell *)table_value(cells, i))->touched_bytes;
    }
    model->node_pages.count = merger->node_pages.count;
    model->node_pages.at = model_allocate(model, merger->node_pages.count, sizeof(NodePages));
    for (size_t i = 0; i < merger->node_pages.count; i++) {
        model->node_pages.at[i] = *(const NodePages *)table_value(&merger->node_pages, i);
        model->node_pages.at[i].node = (uint16_t)table_key(&merger->node_pages, i)->a;
    }
    qsort(model->node_pages.at, model->node_pages.count, sizeof(NodePages), node_pages_order);
}

static void finish_cache_lines(Merger *merger, const ModelSite *const *sorted_sites)
{
    Model *model = merger->model;
    model->cache_lines.count = merger->cache_lines->len;
    model->cache_lines.at = model_allocate(model, model->cache_lines.count, sizeof(ModelCacheLine));
    for (size_t i = 0; i < model->cache_lines.count; i++) {
        const MergedCacheLine *merged = &g_array_index(merger->cache_lines, MergedCacheLine, i);
        ModelCacheLine *line = &model->cache_lines.at[i];
        *line = merged->line;
        line->site = sorted_sites[merged->site];
        line->users.at = model_allocate(model, line->users.count, sizeof(CacheLineUser));
        for (size_t k = 0; k < line->users.count; k++) {
            const LineUser *user = &merged->users[k];
            const ModelField *field = merger_field(merger, user->field);
            line->users.at[k] = (CacheLineUser){
                &model->threads.at[user->thread],
                &model->locations.at[user->location],
                user->cpu_node,
                user->offset,
                user->samples,
                user->stores,
                field && field->name && line->site->fields.count > 0 ? field : NULL,
            };
        }
        qsort(line->users.at, line->users.count, sizeof(CacheLineUser), line_user_order);
    }
    qsort(model->cache_lines.at, model->cache_lines.count, sizeof(ModelCacheLine),
          cache_line_order);
}

static void finish_ids(Merger *merger, const ModelSite *const *sorted_sites)
{
    Model *model = merger->model;
    g_autofree const SiteStack **stacks = g_new0(const SiteStack *, merger->stacks.items->len + 1);
    for (size_t i = 0; i < model->sites.count; i++) {
        const ModelSite *site = &model->sites.at[i];
        for (size_t k = 0; k < site->stacks.count; k++)
            stacks[site->stacks.at[k].id + 1] = &site->stacks.at[k];
    }
    for (guint i = 0; i < merger->ids->len; i++) {
        const MergedIds *ids = &g_array_index(merger->ids, MergedIds, i);
        ModelProfile *profile = &model->profiles.at[i];
        size_t owners = profile->owner_sites.count;
        profile->owner_sites.at = model_allocate(model, owners, sizeof(void *));
        profile->owner_stacks.at = model_allocate(model, owners, sizeof(void *));
        profile->locations.at = model_allocate(model, profile->locations.count, sizeof(void *));
        for (size_t k = 0; k < owners; k++) {
            if (ids->sites[k] != NO_SITE)
                profile->owner_sites.at[k] = sorted_sites[ids->sites[k]];
            profile->owner_stacks.at[k] = stacks[ids->stacks[k]];
        }
        for (size_t k = 0; k < profile->locations.count; k++) {
            if (ids->locations[k] != 0)
                profile->locations.at[k] = &model->locations.at[ids->locations[k] - 1];
        }
    }
}

static void finish_sites(Merger *merger)
{
    Model *model = merger->model;
    model->sites.at = take_items(model, merger->sites.items, &model->sites.count);
    ModelSite *sites = model->sites.at;
    size_t count = model->sites.count;
    finish_stacks(merger);
    merger_list_site_cells(merger);

    for (size_t i = 0; i < count; i++)
        sites[i].index = (uint32_t)i;
    qsort(sites, count, sizeof *sites, site_order);
    g_autofree const ModelSite **sorted = g_new(const ModelSite *, count + 1);
    for (size_t i = 0; i < count; i++) {
        sorted[sites[i].index] = &sites[i];
        sites[i].index = (uint32_t)i;
    }
    finish_cache_lines(merger, sorted);
    finish_ids(merger, sorted);
}

static void finish_regions(Merger *merger)
{
    Model *model = merger->model;
    model->regions.count = merger->regions.items->len;
    model->regions.at = model_allocate(model, model->regions.count, sizeof(ModelRegion));
    for (size_t i = 0; i < model->regions.count; i++) {
        const MergedRegion *merged = ITEM(merger->regions, MergedRegion, i);
        const RegionTimes *given = &merged->times;
        ModelRegion *region = &model->regions.at[i];
        *region = (ModelRegion){
            .name = merged->name,
            .count = given->count,
            .unfinished = given->unfinished,
            .total_ns = round(given->mean_ns * given->count),
            .min_ns = given->min_ns,
            .max_ns = given->max_ns,
            .deviation_ns =
                given->count > 1 ? sqrt(given->squared_deviations / (given->count - 1)) : 0,
            .counters = merged->counters,
        };
        if (given->visits)
            region->visits.at = take_items(model, given->visits, &region->visits.count);
    }
    qsort(model->regions.at, model->regions.count, sizeof(ModelRegion), region_order);
}

Model *merger_finish(Merger *merger)
{
    Model *model = merger->model;
    model->profiles.at = take_items(model, merger->profiles, &model->profiles.count);
    model->run = model->profiles.at[0].run;
    model->modules.at = take_items(model, merger->module_list, &model->modules.count);
    merger_fold_sites(merger);
    finish_code(merger);
    finish_threads(merger);
    finish_node_pages(merger);
    finish_sites(merger);
    finish_regions(merger);
    model->time = time_shares_of(&merger->time, !merger->lacks_cache_sizes);
    model->tells_cached = model->is_hardware || !merger->lacks_cache_sizes;
    model->bin_ns = merger->timeline.bin_ns;
    if (model->details & DETAIL_TIMELINE) {
        model->timeline.count = model->duration_ns / model->bin_ns + 1;
        model->timeline.at =
            model_adopt(model, g_memdup2(merger->timeline.bins, sizeof merger->timeline.bins));
    }
    merger_add_quality_notes(merger);
    model->notes.at = take_items(model, merger->notes.items, &model->notes.count);
    merger->model = NULL;
    merger_free(merger);
    return model;
}
