#include "analysis/replay/owners.h"

#include "analysis/replay/state.h"

/* About what an owner takes once it is a site of the model. */
enum { SITE_BYTES = 1200 };

uint32_t owner_intern(Replay *replay, Owner identity)
{
    /* An owner has a stack or a label, never both. */
    uint32_t traits = identity.kind | (uint32_t)identity.is_per_thread << 8;
    Key key = text_key(identity.text, identity.stack | identity.label, traits);
    uint32_t *id = table_get(&replay->owners.ids, key);
    if (*id == 0) {
        *id = replay->run.owners->len;
        g_array_append_val(replay->run.owners, identity);
        replay->usage += sizeof(Owner) + SITE_BYTES;
    }
    return *id;
}

static uint32_t unnamed_pool(Replay *replay, const char *description)
{
    return owner_intern(replay, (Owner){OWNER_UNNAMED, .text = description, .is_pool = true});
}

void owners_init(Replay *replay)
{
    replay->run.owners = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Owner)), 1);
    replay->owners.ids = table_make(sizeof(uint32_t), &replay->usage);
    replay->owners.short_lived = unnamed_pool(replay, "short-lived small blocks");
    replay->owners.unmapped = unnamed_pool(replay, "unknown memory");
    replay->owners.own_memory = unnamed_pool(replay, "numaprof's own memory");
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

bool owner_outranks(const Replay *replay, uint32_t to, uint32_t from)
{
    return from != 0 &&
           (to == replay->owners.own_memory ||
            rank_of(owner_at(&replay->run, to)) > rank_of(owner_at(&replay->run, from)));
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

static OwnedBlock block_of_extent(const Range *range)
{
    const Extent *extent = &range->value.extent;
    return (OwnedBlock){extent->id, extent->origin, extent->bytes};
}

/* Returns no owner where the module has no variable there. */
static OwnedBlock find_variable(Replay *replay, uint32_t module_id, bool per_thread,
                                uint64_t address, uint64_t bias, uint64_t *until)
{
    const CatalogModule *module = catalog_get(replay->run.catalog.modules, module_id);
    const Range *range =
        module ? probe(&module->variables[per_thread], address, bias, until) : NULL;
    if (!range)
        return (OwnedBlock){0};
    const Extent *extent = &range->value.extent;
    Owner variable = {OWNER_VARIABLE, .label = extent->id, .is_per_thread = per_thread,
                      .allocations = 1};
    variable.bytes = variable.peak_bytes = (double)extent->bytes;
    return (OwnedBlock){owner_intern(replay, variable), extent->origin + bias, extent->bytes};
}

static OwnedBlock block_in_tls(Replay *replay, const Range *tls, uint64_t address, uint64_t *until)
{
    const Extent *extent = &tls->value.extent;
    OwnedBlock owned = find_variable(replay, owner_at(&replay->run, extent->id)->label, true,
                                     address, extent->origin, until);
    return owned.owner ? owned : block_of_extent(tls);
}

static OwnedBlock block_in_module(Replay *replay, const Range *image, uint64_t address,
                                  uint64_t *until)
{
    const Extent *extent = &image->value.extent;
    OwnedBlock owned = find_variable(replay, extent->id, false, address, extent->origin, until);
    if (!owned.owner)
        owned.owner =
            owner_intern(replay, (Owner){OWNER_MODULE_DATA, .label = extent->id, .is_pool = true});
    return owned;
}

/* All that a heap block would take precedence over. */
static OwnedBlock block_below_heap(Replay *replay, Process *process, uint64_t address,
                                   uint64_t *until)
{
    const RangeMap *layers = process->layers;
    const Range *range = probe(&layers[BLOCK_STACK], address, 0, until);
    if (range)
        return block_of_extent(range);
    range = probe(&layers[LAYER_MODULES], address, 0, until);
    if (range)
        return block_in_module(replay, range, address, until);
    range = probe(&layers[LAYER_SHARED], address, 0, until);
    if (range) {
        const SharedObject *object = replay->spaces.objects->pdata[range->value.extent.id];
        uint64_t origin = range->value.extent.origin;
        range = probe(&object->owners, address, origin, until);
        if (range) {
            OwnedBlock owned = block_of_extent(range);
            owned.origin += origin;
            return owned;
        }
    }
    static const int rest[] = {BLOCK_MAPPING, BLOCK_ARENA, LAYER_BACKING};
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++) {
        range = probe(&layers[rest[i]], address, 0, until);
        if (range)
            return block_of_extent(range);
    }
    return (OwnedBlock){replay->owners.unmapped};
}

OwnedBlock owner_of_sample(Replay *replay, Process *process, const Sample *sample,
                           const Range *heap)
{
    uint64_t address = sample->address;
    const Range *range = probe(&process->layers[BLOCK_NAMED], address, 0, NULL);
    if (range)
        return block_of_extent(range);
    range = probe(&process->layers[BLOCK_TLS], address, 0, NULL);
    if (range)
        return block_in_tls(replay, range, address, NULL);
    if (heap)
        return block_of_extent(heap);
    /* What the shadow says of small blocks outlasts them, so it only names a pool's memory. */
    OwnedBlock owned = block_below_heap(replay, process, address, NULL);
    const Owner *below = owner_at(&replay->run, owned.owner);
    if (rank_of(below) > 1 && (below->kind != OWNER_MAPPING || below->stack != 0))
        return owned;
    if (sample->flags & SAMPLE_SHORT_LIVED)
        return (OwnedBlock){replay->owners.short_lived};
    uint32_t stack = catalog_checked(replay->run.catalog.stacks, sample->small_block_stack);
    if (stack == 0)
        return owned;
    uint32_t owner = owner_intern(replay, (Owner){OWNER_HEAP, .stack = stack});
    owner_at(&replay->run, owner)->has_small_blocks = true;
    return (OwnedBlock){owner};
}

OwnedBlock owner_of_pages(Replay *replay, Process *process, uint64_t address, uint64_t *until)
{
    const Range *range = probe(&process->layers[BLOCK_NAMED], address, 0, until);
    if (range)
        return block_of_extent(range);
    range = probe(&process->layers[BLOCK_TLS], address, 0, until);
    if (range)
        return block_in_tls(replay, range, address, until);
    range = range_map_next(&process->layers[BLOCK_HEAP], page_start(replay, address));
    if (range) {
        uint64_t first = page_start(replay, range->start);
        uint64_t end = page_end(replay, range->end - 1);
        *until = MIN(*until, first <= address ? end : first);
        if (first <= address)
            return block_of_extent(range);
    }
    return block_below_heap(replay, process, address, until);
}
