#include "analysis/replay/space.h"

#include <inttypes.h>

#include "analysis/replay/blocks.h"
#include "analysis/replay/owners.h"
#include "analysis/replay/tasks.h"
#include "proto/mapping.h"

enum { PAGE_MAPS = 3, SPACE_MAPS = LAYER_COUNT + PAGE_MAPS };

/* Extent.detail in LAYER_BACKING. */
enum { BACKING_OLD_ANONYMOUS = 1 };

static RangeMap *map_at(const Process *process, size_t index)
{
    const Pages *pages = &process->pages;
    const RangeMap *page_maps[PAGE_MAPS] = {&pages->touched, &pages->seen, &pages->policies};
    return (RangeMap *)(index < LAYER_COUNT ? &process->layers[index]
                                            : page_maps[index - LAYER_COUNT]);
}

void space_init(Replay *replay, Process *process)
{
    process->serial = ++replay->spaces.serials;
    for (size_t i = 0; i < SPACE_MAPS; i++)
        map_at(process, i)->pool = &replay->spaces.ranges;
}

void space_inherit(Process *child, const Process *parent)
{
    for (size_t i = 0; i < SPACE_MAPS; i++)
        range_map_copy(map_at(child, i), map_at(parent, i));
}

void space_clear(Process *process)
{
    for (size_t i = 0; i < SPACE_MAPS; i++)
        range_map_clear(map_at(process, i));
}

void shared_object_clear(SharedObject *object)
{
    range_map_clear(&object->pages.touched);
    range_map_clear(&object->pages.seen);
    range_map_clear(&object->pages.policies);
    range_map_clear(&object->owners);
}

/* The path is part of the identity: inode numbers get reused, and a System V segment's is its id,
 * on the same device as anonymous shared memory. */
static uint32_t shared_object_for(Replay *replay, const Np__Mapping *mapping, const char *path)
{
    Key key = {(uint32_t)mapping->inode, (uint32_t)(mapping->inode >> 32),
               (uint32_t)(mapping->device ^ mapping->device >> 32), g_str_hash(path)};
    uint32_t *id = table_get(&replay->spaces.object_ids, key);
    if (*id == 0) {
        SharedObject *object = g_new0(SharedObject, 1);
        RangeMap empty = {.pool = &replay->spaces.ranges};
        *object = (SharedObject){++replay->spaces.serials, {empty, empty, empty}, empty};
        g_ptr_array_add(replay->spaces.objects, object);
        replay->usage += sizeof *object;
        *id = replay->spaces.objects->len;
    }
    return *id - 1;
}

static bool is_memory_file(const Np__Mapping *mapping)
{
    return mapping->hugetlb || mapping->kind == NP__MAPPING__KIND__SYSTEM_V ||
           mapping->kind == NP__MAPPING__KIND__MEMORY_FILE;
}

static char *describe_memory(const Np__Mapping *mapping, const char *path)
{
    if (mapping->kind == NP__MAPPING__KIND__SYSTEM_V)
        return g_strdup_printf("System V segment %" PRIu64, mapping->inode);
    if (mapping->kind != NP__MAPPING__KIND__ANONYMOUS && *path)
        return g_strdup(path);
    if (mapping->shared)
        return g_strdup_printf("shared memory, inode %" PRIu64, mapping->inode);
    if (mapping->existed)
        return g_strdup_printf("anonymous memory at 0x%" PRIx64, mapping->address);
    return g_strdup("anonymous memory");
}

/* Who holds the mapping's memory where no block does. */
static uint32_t backing_owner(Replay *replay, const Process *process, const Np__Mapping *mapping,
                              const char *path)
{
    Owner owner = {.is_shared = mapping->shared, .is_hugetlb = mapping->hugetlb};
    if (mapping->kind == NP__MAPPING__KIND__STACK && process->leader) {
        owner = (Owner){OWNER_STACK, .label = process->leader->index};
    } else if (mapping->kind == NP__MAPPING__KIND__FILE) {
        owner.kind = OWNER_FILE;
        owner.text = catalog_intern(&replay->run.catalog, path);
    } else {
        g_autofree char *text = describe_memory(mapping, path);
        owner.kind = mapping->existed ? OWNER_OLD : OWNER_UNNAMED;
        if (!mapping->existed && (mapping->shared || is_memory_file(mapping)))
            owner.kind = OWNER_MAPPING;
        owner.text = catalog_intern(&replay->run.catalog, text);
        owner.is_pool = owner.kind == OWNER_UNNAMED || mapping->kind == NP__MAPPING__KIND__HEAP;
    }
    uint32_t id = owner_intern(replay, owner);
    Owner *kept = owner_at(&replay->run, id);
    if (kept->kind != OWNER_UNNAMED && kept->kind != OWNER_STACK) {
        kept->allocations = 1;
        kept->bytes = kept->peak_bytes = MAX(kept->bytes, (double)mapping->bytes);
    }
    return id;
}

/* The kernel reports an area that grew or merged whole, and its old part is still old. */
static void set_around_old_memory(RangeMap *backing, Range range)
{
    uint64_t end = range.end;
    Range piece;
    for (uint64_t at = range.start; range_map_step(backing, &at, end, &piece);) {
        if (piece.value.extent.detail != BACKING_OLD_ANONYMOUS)
            continue;
        range.end = piece.start;
        range_map_paint(backing, range);
        range.start = piece.end;
    }
    range.end = end;
    range_map_paint(backing, range);
}

void space_map(Replay *replay, Process *process, const Np__Mapping *mapping)
{
    uint64_t start = mapping->address;
    uint64_t end = range_end(start, mapping->bytes);
    g_autofree char *path = mapping_path(mapping);

    uint32_t owner = backing_owner(replay, process, mapping, path);
    Range range = {start, end, {{start, end - start, owner}}};
    bool is_anonymous = !mapping->shared && (mapping->kind == NP__MAPPING__KIND__ANONYMOUS ||
                                             mapping->kind == NP__MAPPING__KIND__HEAP);
    if (owner_at(&replay->run, owner)->kind == OWNER_UNNAMED)
        range.value.extent = (Extent){.id = owner};
    if (is_anonymous && mapping->existed)
        range.value.extent.detail = BACKING_OLD_ANONYMOUS;
    if (is_anonymous && !mapping->existed)
        set_around_old_memory(&process->layers[LAYER_BACKING], range);
    else
        range_map_set(&process->layers[LAYER_BACKING], range);

    bool has_identity = mapping->inode != 0 || mapping->kind == NP__MAPPING__KIND__SYSTEM_V;
    if (!mapping->shared || !has_identity) {
        range_map_erase(&process->layers[LAYER_SHARED], start, end);
        return;
    }
    uint32_t id = shared_object_for(replay, mapping, path);
    Extent object = {.origin = start - mapping->offset, .id = id};
    range_map_set(&process->layers[LAYER_SHARED], (Range){start, end, {object}});
}

/* A module outlasts the unmapping of a part of it: the loader maps its .data and .bss over the room
 * that it reserved, and some programs move their code to huge pages. */
static void unload_modules(RangeMap *modules, uint64_t start, uint64_t end)
{
    const Range *next;
    for (uint64_t at = start; (next = range_map_next(modules, at)) && next->end <= end;) {
        at = next->end;
        if (next->start >= start)
            range_map_erase(modules, next->start, at);
    }
}

void space_unmap(Replay *replay, Process *process, uint64_t start, uint64_t end)
{
    Range piece;
    for (uint64_t at = start; range_map_step(&process->pages.touched, &at, end, &piece);)
        tasks_add_resident(replay, process, piece.value.page.node,
                           -(double)(piece.end - piece.start));
    blocks_erase(replay, process, start, end);
    replay->spaces.page_changes++;
    for (size_t i = BLOCK_KIND_COUNT; i < SPACE_MAPS; i++) {
        if (i != LAYER_MODULES)
            range_map_erase(map_at(process, i), start, end);
    }
    unload_modules(&process->layers[LAYER_MODULES], start, end);
}

/* What describes a whole area covers the part that mremap adds to it, too. */
static bool grows_with_area(const Process *process, const RangeMap *map)
{
    return map == &process->layers[LAYER_BACKING] || map == &process->layers[LAYER_SHARED] ||
           map == &process->layers[BLOCK_MAPPING] || map == &process->layers[BLOCK_ARENA] ||
           map == &process->pages.policies;
}

static void move_ranges(Process *process, size_t index, const Np__Remapping *move, uint64_t kept)
{
    RangeMap *map = map_at(process, index);
    uint64_t old_end = move->old_address + kept;
    uint64_t shift = move->address - move->old_address;
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Range));
    Range piece;
    for (uint64_t at = move->old_address; range_map_step(map, &at, old_end, &piece);)
        g_array_append_val(pieces, piece);
    range_map_erase(map, move->old_address, old_end);
    for (guint i = 0; i < pieces->len; i++) {
        piece = g_array_index(pieces, Range, i);
        bool grows = piece.end == old_end && grows_with_area(process, map);
        piece.start += shift;
        piece.end = grows ? move->address + move->bytes : piece.end + shift;
        Extent *extent = &piece.value.extent;
        if (index < LAYER_COUNT)
            extent->origin += shift;
        if (index < LAYER_COUNT && grows && extent->bytes > 0)
            extent->bytes = piece.end - extent->origin;
        range_map_set(map, piece);
    }
}

void space_remap(Replay *replay, Process *process, const Np__Remapping *move)
{
    if (move->old_bytes > UINT64_MAX - move->old_address ||
        move->bytes > UINT64_MAX - move->address)
        return;
    uint64_t kept = MIN(move->old_bytes, move->bytes);
    space_unmap(replay, process, move->old_address + kept, move->old_address + move->old_bytes);
    /* The new range is not cleared: the agent and the kernel may both report one call. */
    for (size_t i = 0; i < SPACE_MAPS; i++)
        move_ranges(process, i, move, kept);
}

void space_load_module(Replay *replay, Process *process, const Np__ModuleLoad *load)
{
    if (!catalog_get(replay->run.catalog.modules, load->module))
        return;
    Extent image = {.origin = load->bias, .id = load->module};
    range_map_set(&process->layers[LAYER_MODULES],
                  (Range){load->address, range_end(load->address, load->bytes), {image}});
}

PageStore space_pages(const Replay *replay, Process *process, uint64_t address, uint64_t *until)
{
    const RangeMap *layer = &process->layers[LAYER_SHARED];
    const Range *range = layer->leaf_count > 0 ? range_map_next(layer, address) : NULL;
    bool is_shared = range && range->start <= address;
    if (range && until)
        *until = MIN(*until, is_shared ? range->end : range->start);
    if (!is_shared)
        return private_pages(process);
    SharedObject *object = replay->spaces.objects->pdata[range->value.extent.id];
    return (PageStore){&object->pages, range->value.extent.origin, object->serial};
}
