/* While profiles are merged, each call path is a site of its own. Only all of them together show
 * which functions are wrappers, and then the paths of one array are folded into one site. */
#include "analysis/model/merger_state.h"
#include "analysis/model/order.h"

typedef struct {
    const ModelSite *site;
    const char *object_key;
    const char *part_key; /* NULL for the object as a whole */
    uint32_t index;
} Unfolded;

/* The arrays of the object that one line asks for. */
typedef struct {
    const char *first_part_key;
    bool has_several;
} Object;

ORDER(unfolded_order, Unfolded,
      either(falling(a->site->counters.value[COUNTER_COST], b->site->counters.value[COUNTER_COST]),
             either(falling(a->site->bytes, b->site->bytes), falling(b->index, a->index))))

void site_add(ModelSite *sum, const ModelSite *part)
{
    sum->is_shared |= part->is_shared;
    sum->is_pool |= part->is_pool;
    sum->is_per_thread |= part->is_per_thread;
    sum->is_remembered |= part->is_remembered;
    sum->is_populated |= part->is_populated;
    sum->is_hugetlb |= part->is_hugetlb;
    sum->has_small_blocks |= part->has_small_blocks;
    sum->allocations += part->allocations;
    sum->bytes += part->bytes;
    sum->peak_bytes += part->peak_bytes;
    counters_add(&sum->counters, &part->counters);
    sum->huge_pages += part->huge_pages;
    sum->shared_huge_pages += part->shared_huge_pages;
    weight_add(&sum->on_huge_pages, &part->on_huge_pages);
    weight_add(&sum->on_shared_huge_pages, &part->on_shared_huge_pages);
    sum->steps += part->steps;
    sum->jumps += part->jumps;
    revisits_add(&sum->revisits, &part->revisits);
}

static CallPath *path_at(const Merger *merger, uint32_t index)
{
    return &g_array_index(merger->paths, CallPath, index);
}

/* Costliest first, since the first path of a site is the one that describes it. */
static GArray *list_unfolded(Merger *merger, GHashTable *objects)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Unfolded));
    for (uint32_t i = 0; i < merger->paths->len; i++) {
        const ModelSite *site = ITEM(merger->sites, ModelSite, i);
        Unfolded entry = {site, site->key, .index = i};
        if (path_at(merger, i)->steps.count > 0) {
            entry.object_key = call_path_object_key(merger, path_at(merger, i), site);
            entry.part_key = call_path_part_key(merger, path_at(merger, i));
        }
        g_array_append_val(list, entry);
        Object *object = g_hash_table_lookup(objects, entry.object_key);
        if (!object)
            g_hash_table_insert(objects, (void *)entry.object_key, object = g_new0(Object, 1));
        if (!object->first_part_key)
            object->first_part_key = entry.part_key;
        object->has_several |= entry.part_key && entry.part_key != object->first_part_key;
    }
    g_array_sort(list, unfolded_order);
    return list;
}

/* An object with one array is a row under its own name. One with several has a row for each. */
static uint32_t fold_site(Merger *merger, Registry *sites, const Unfolded *entry,
                          const Object *object)
{
    const CallPath *path = path_at(merger, entry->index);
    bool is_part = object->has_several && entry->part_key;
    const char *key =
        is_part ? model_format(merger->model, "%s: %s", entry->object_key, entry->part_key)
                : entry->object_key;
    bool is_new = false;
    uint32_t index = registry_get(sites, key, &is_new);
    ModelSite *site = ITEM(*sites, ModelSite, index);
    if (is_new) {
        *site = *entry->site;
        site->key = key;
        if (path->steps.count > 0)
            call_path_name_site(merger->model, path, is_part, site);
        return index;
    }
    site_add(site, entry->site);
    if (merger->options.keep_wrappers && !path->given_name && path->steps.count > 0 &&
        site->variable != path->steps.at[path->site_step].use.variable) {
        site->variable = NULL;
        site->label = site->name;
    }
    return index;
}

static void renumber(Merger *merger, const uint32_t *folded)
{
    for (guint i = 0; i < merger->stacks.items->len; i++) {
        MergedStack *stack = ITEM(merger->stacks, MergedStack, i);
        stack->site = folded[stack->site];
    }
    for (guint i = 0; i < merger->cache_lines->len; i++) {
        MergedCacheLine *line = &g_array_index(merger->cache_lines, MergedCacheLine, i);
        line->site = folded[line->site];
    }
    for (guint i = 0; i < merger->ids->len; i++) {
        uint32_t *sites = g_array_index(merger->ids, MergedIds, i).sites;
        for (size_t k = 0; k < merger->model->profiles.at[i].owner_sites.count; k++)
            sites[k] = sites[k] == NO_SITE ? NO_SITE : folded[sites[k]];
    }
    merger_fold_cells(merger, folded);
}

void merger_fold_sites(Merger *merger)
{
    wrappers_find_sites((CallPath *)merger->paths->data, merger->paths->len,
                        merger->options.keep_wrappers);
    g_autoptr(GHashTable) objects = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) unfolded = list_unfolded(merger, objects);
    g_autofree uint32_t *folded = g_new(uint32_t, unfolded->len + 1);
    Registry sites = registry_make(sizeof(ModelSite));
    for (guint i = 0; i < unfolded->len; i++) {
        const Unfolded *entry = &g_array_index(unfolded, Unfolded, i);
        folded[entry->index] =
            fold_site(merger, &sites, entry, g_hash_table_lookup(objects, entry->object_key));
    }
    registry_clear(&merger->sites);
    merger->sites = sites;
    renumber(merger, folded);
}
