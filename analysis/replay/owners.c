/* Who holds an address at the present time. */
#include "analysis/replay/state.h"

uint32_t owner_intern(Analysis *analysis, Owner identity)
{
    /* An owner has a stack or a label, never both. */
    uint32_t traits = identity.kind | (uint32_t)identity.is_per_thread << 8;
    Key key = text_key(identity.text, identity.stack | identity.label, traits);
    uint32_t *id = table_get(&analysis->owner_ids, key);
    if (*id == 0) {
        *id = analysis->owners->len;
        g_array_append_val(analysis->owners, identity);
        analysis->usage += sizeof(Owner) + sizeof(ModelSite);
    }
    return *id;
}

Counters *owner_counters(Analysis *analysis, uint32_t id)
{
    Owner *owner = owner_at(analysis, id);
    if (!owner->counters)
        owner->counters = pool_take(&analysis->counters);
    return owner->counters;
}

static int rank_of(const Owner *owner)
{
    static const int ranks[] = {
        [OWNER_UNNAMED] = 1,     [OWNER_OLD] = 1,      [OWNER_FILE] = 1, [OWNER_MAPPING] = 2,
        [OWNER_MODULE_DATA] = 3, [OWNER_VARIABLE] = 3, [OWNER_HEAP] = 3, [OWNER_STACK] = 3,
        [OWNER_TLS] = 3,         [OWNER_NAMED] = 4,
    };
    return ranks[owner->kind] + (owner->kind == OWNER_FILE && owner->stack != 0);
}

bool owner_outranks(const Analysis *analysis, uint32_t to, uint32_t from)
{
    return from != 0 && (to == analysis->own_memory ||
                         rank_of(owner_at(analysis, to)) > rank_of(owner_at(analysis, from)));
}

/* The range at an address whose key in the map is `address - shift`. */
static inline const Range *probe(const RangeMap *map, uint64_t address, uint64_t shift,
                                 uint64_t *until)
{
    uint64_t key = address - shift;
    if (map->leaf_count == 0)
        return NULL;
    if (!until)
        return range_map_find(map, key);
    const Range *range = range_map_next(map, key);
    if (!range)
        return NULL;
    bool holds = range->start <= key;
    *until = MIN(*until, range_end(address, (holds ? range->end : range->start) - key));
    return holds ? range : NULL;
}

static Holder holder_of_extent(const Range *range)
{
    const Extent *extent = &range->value.extent;
    return (Holder){extent->id, extent->origin, extent->bytes};
}

/* Returns no owner where the module has no variable there. */
static Holder find_variable(Analysis *analysis, uint32_t module_id, bool per_thread,
                            uint64_t address, uint64_t bias, uint64_t *until)
{
    const CatalogModule *module = catalog_get(analysis->catalog.modules, module_id);
    const Range *range =
        module ? probe(&module->variables[per_thread], address, bias, until) : NULL;
    if (!range)
        return (Holder){0};
    const Extent *extent = &range->value.extent;
    Owner variable = {OWNER_VARIABLE, .label = extent->id, .is_per_thread = per_thread,
                      .allocations = 1};
    variable.bytes = variable.peak_bytes = (double)extent->bytes;
    return (Holder){owner_intern(analysis, variable), extent->origin + bias, extent->bytes};
}

static Holder holder_in_tls(Analysis *analysis, const Range *tls, uint64_t address, uint64_t *until)
{
    const Extent *extent = &tls->value.extent;
    Holder holder = find_variable(analysis, owner_at(analysis, extent->id)->label, true, address,
                                  extent->origin, until);
    return holder.owner ? holder : holder_of_extent(tls);
}

static Holder holder_in_module(Analysis *analysis, const Range *image, uint64_t address,
                               uint64_t *until)
{
    const Extent *extent = &image->value.extent;
    Holder holder = find_variable(analysis, extent->id, false, address, extent->origin, until);
    if (!holder.owner)
        holder.owner = owner_intern(
            analysis, (Owner){OWNER_MODULE_DATA, .label = extent->id, .is_pool = true});
    return holder;
}

/* All that a heap block would take precedence over. */
static Holder holder_below_heap(Analysis *analysis, Process *process, uint64_t address,
                                uint64_t *until)
{
    const RangeMap *layers = process->layers;
    const Range *range = probe(&layers[BLOCK_STACK], address, 0, until);
    if (range)
        return holder_of_extent(range);
    range = probe(&layers[LAYER_MODULES], address, 0, until);
    if (range)
        return holder_in_module(analysis, range, address, until);
    range = probe(&layers[LAYER_SHARED], address, 0, until);
    if (range) {
        const SharedObject *object = analysis->objects->pdata[range->value.extent.id];
        uint64_t origin = range->value.extent.origin;
        range = probe(&object->owners, address, origin, until);
        if (range) {
            Holder holder = holder_of_extent(range);
            holder.origin += origin;
            return holder;
        }
    }
    static const int rest[] = {BLOCK_MAPPING, BLOCK_ARENA, LAYER_BACKING};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++) {
        range = probe(&layers[rest[i]], address, 0, until);
        if (range)
            return holder_of_extent(range);
    }
    return (Holder){analysis->unmapped_owner};
}

Holder holder_of_sample(Analysis *analysis, Process *process, const Sample *sample,
                        const Range *heap)
{
    uint64_t address = sample->address;
    const Range *range = probe(&process->layers[BLOCK_NAMED], address, 0, NULL);
    if (range)
        return holder_of_extent(range);
    range = probe(&process->layers[BLOCK_TLS], address, 0, NULL);
    if (range)
        return holder_in_tls(analysis, range, address, NULL);
    if (heap)
        return holder_of_extent(heap);
    /* What the shadow says of small blocks outlasts them, so it only names a pool's memory. */
    Holder holder = holder_below_heap(analysis, process, address, NULL);
    const Owner *below = owner_at(analysis, holder.owner);
    if (rank_of(below) > 1 && (below->kind != OWNER_MAPPING || below->stack != 0))
        return holder;
    if (sample->flags & SAMPLE_SHORT_LIVED)
        return (Holder){analysis->short_lived_owner};
    uint32_t stack = catalog_checked(analysis->catalog.stacks, sample->small_block_stack);
    if (stack == 0)
        return holder;
    uint32_t owner = owner_intern(analysis, (Owner){OWNER_HEAP, .stack = stack});
    owner_at(analysis, owner)->has_small_blocks = true;
    return (Holder){owner};
}

Holder holder_of_pages(Analysis *analysis, Process *process, uint64_t address, uint64_t *until)
{
    const Range *range = probe(&process->layers[BLOCK_NAMED], address, 0, until);
    if (range)
        return holder_of_extent(range);
    range = probe(&process->layers[BLOCK_TLS], address, 0, until);
    if (range)
        return holder_in_tls(analysis, range, address, until);
    range = range_map_next(&process->layers[BLOCK_HEAP], address & ~(PAGE_BYTES - 1));
    if (range) {
        uint64_t first = range->start & ~(PAGE_BYTES - 1);
        uint64_t end = range_end((range->end - 1) & ~(PAGE_BYTES - 1), PAGE_BYTES);
        *until = MIN(*until, first <= address ? end : first);
        if (first <= address)
            return holder_of_extent(range);
    }
    return holder_below_heap(analysis, process, address, until);
}
