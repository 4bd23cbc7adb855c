#include "analysis/replay/blocks.h"

#include "analysis/replay/pages.h"
#include "analysis/replay/tasks.h"

static void count_allocation(Replay *replay, Process *process, uint32_t id, uint64_t bytes)
{
    Owner *owner = owner_at(&replay->run, id);
    owner->allocations++;
    owner->bytes += (double)bytes;
    owner->live_bytes += (double)bytes;
    owner->peak_bytes = MAX(owner->peak_bytes, owner->live_bytes);
    *(double *)table_get(&process->live_bytes, (Key){id}) += (double)bytes;
}

/* A forked child frees blocks that only its parent has counted. */
static void count_release(Replay *replay, Process *process, const Range *piece)
{
    double *live = table_find(&process->live_bytes, (Key){piece->value.extent.id});
    if (!live)
        return;
    double bytes = MIN(*live, (double)(piece->end - piece->start));
    *live -= bytes;
    Owner *owner = owner_at(&replay->run, piece->value.extent.id);
    owner->live_bytes -= bytes;
    if (owner->live_bytes <= 0 && !owner->first_life.has_ended) {
        owner->first_life.has_ended = true;
        owner->first_life.end_ns = replay->run.now_ns;
    }
}

void blocks_end_all(Replay *replay, Process *process)
{
    for (size_t i = 0; i < process->live_bytes.count; i++)
        owner_at(&replay->run, table_key(&process->live_bytes, i)->a)->live_bytes -=
            *(double *)table_value(&process->live_bytes, i);
    table_clear(&process->live_bytes);
}

static void erase_layer(Replay *replay, Process *process, BlockKind kind, uint64_t start,
                        uint64_t end)
{
    RangeMap *layer = &process->layers[kind];
    Range piece;
    bool found = false;
    for (uint64_t at = start; range_map_step(layer, &at, end, &piece); found = true)
        count_release(replay, process, &piece);
    if (found)
        range_map_erase(layer, start, end);
}

void blocks_erase(Replay *replay, Process *process, uint64_t start, uint64_t end)
{
    for (BlockKind kind = 0; kind < BLOCK_KIND_COUNT; kind++)
        erase_layer(replay, process, kind, start, end);
}

/* Removes every piece of the block that `first` is a piece of, and the objects named in it. */
static void end_block(Replay *replay, Process *process, BlockKind kind, Range first)
{
    const Extent *extent = &first.value.extent;
    uint64_t end = MAX(range_end(extent->origin, extent->bytes), first.end);
    Range piece;
    for (uint64_t at = first.start; range_map_step(&process->layers[kind], &at, end, &piece);) {
        if (piece.value.extent.origin != extent->origin)
            continue;
        count_release(replay, process, &piece);
        range_map_erase(&process->layers[kind], piece.start, piece.end);
        if (kind == BLOCK_HEAP || kind == BLOCK_MAPPING)
            erase_layer(replay, process, BLOCK_NAMED, piece.start, piece.end);
    }
}

static uint32_t owner_of_mapping(Replay *replay, Process *process, uint64_t address, uint32_t stack)
{
    const Range *range = range_map_find(&process->layers[LAYER_BACKING], address);
    const Owner *backing = owner_at(&replay->run, range ? range->value.extent.id : 0);
    Owner owner = {OWNER_MAPPING, .stack = stack, .is_shared = backing->is_shared,
                   .is_hugetlb = backing->is_hugetlb};
    if (backing->kind == OWNER_FILE) {
        owner.kind = OWNER_FILE;
        owner.text = backing->text;
    }
    return owner_intern(replay, owner);
}

static uint32_t owner_of_block(Replay *replay, Process *process, const Block *block)
{
    const Catalog *catalog = &replay->run.catalog;
    Owner owner = {OWNER_HEAP, .stack = catalog_checked(catalog->stacks, block->stack)};
    const char *label = catalog_get(catalog->names, block->label);
    switch (block->kind) {
    case BLOCK_HEAP:
        owner.text = label;
        break;
    case BLOCK_MAPPING:
        if (!label)
            return owner_of_mapping(replay, process, block->address, owner.stack);
        owner.kind = OWNER_MAPPING;
        owner.text = label;
        break;
    case BLOCK_ARENA:
        owner = (Owner){block->flags & BLOCK_REMEMBERED ? OWNER_OLD : OWNER_UNNAMED,
                        .text = "allocator arenas", .is_pool = true};
        break;
    case BLOCK_NAMED:
        owner.kind = OWNER_NAMED;
        owner.text = label;
        break;
    case BLOCK_STACK:
        owner = (Owner){OWNER_STACK, .label = thread_get(replay, block->pid, block->tid,
                                                         run_time(&replay->run, block->time_ns))
                                                  ->index};
        break;
    case BLOCK_TLS:
        owner = (Owner){OWNER_TLS, .label = catalog_checked(catalog->modules, block->label),
                        .is_per_thread = true, .is_pool = true};
        break;
    default:
        break;
    }
    return owner_intern(replay, owner);
}

/* Shared memory belongs to whoever mapped it first. Returns whether that was somebody else. */
static bool join_shared(Replay *replay, Process *process, Range *range)
{
    const Range *shared = range_map_find(&process->layers[LAYER_SHARED], range->start);
    if (!shared)
        return false;
    SharedObject *object = replay->spaces.objects->pdata[shared->value.extent.id];
    uint64_t offset = range->start - shared->value.extent.origin;
    const Range *first = range_map_find(&object->owners, offset);
    if (first) {
        range->value.extent.id = first->value.extent.id;
        return true;
    }
    Range owned = {offset, range_end(offset, range->end - range->start), range->value};
    owned.value.extent.origin = offset;
    range_map_set(&object->owners, owned);
    owner_at(&replay->run, range->value.extent.id)->is_shared = true;
    return false;
}

static void begin_block(Replay *replay, Process *process, BlockKind kind, Range range)
{
    RangeMap *layer = &process->layers[kind];
    /* Heap blocks never overlap, so the end of one that is in the way was lost. */
    const Range *stale = NULL;
    while (kind == BLOCK_HEAP && (stale = range_map_next(layer, range.start)) &&
           stale->start < range.end)
        end_block(replay, process, kind, *stale);
    if (kind != BLOCK_HEAP)
        erase_layer(replay, process, kind, range.start, range.end);
    if (kind != BLOCK_MAPPING || !join_shared(replay, process, &range))
        count_allocation(replay, process, range.value.extent.id, range.end - range.start);
    range_map_set(layer, range);

    OwnedBlock owned = {range.value.extent.id, range.start, range.value.extent.bytes};
    if (kind == BLOCK_HEAP) {
        range.start = page_start(replay, range.start);
        range.end = page_end(replay, range.end - 1);
    }
    pages_claim(replay, process, range.start, range.end, &owned);
}

static void note_birth(Replay *replay, Owner *owner, const Block *block)
{
    owner->is_populated |= (block->flags & BLOCK_POPULATED) != 0;
    owner->is_remembered |= (block->flags & BLOCK_REMEMBERED) != 0;
    if (owner->first_life.has_begun)
        return;
    owner->first_life.has_begun = true;
    owner->first_life.tid = block->tid;
    owner->first_life.begin_ns = replay->run.now_ns;
}

void blocks_add(Replay *replay, const Block *block)
{
    if (block->kind >= BLOCK_KIND_COUNT)
        return;
    Process *process = process_get(replay, block->pid);
    if (block->flags & BLOCK_END) {
        const Range *first = range_map_next(&process->layers[block->kind], block->address);
        if (first && first->value.extent.origin == block->address)
            end_block(replay, process, block->kind, *first);
        return;
    }
    uint64_t end = range_end(block->address, block->bytes);
    if (end == block->address)
        return;
    const CatalogStack *stack = catalog_get(replay->run.catalog.stacks, block->stack);
    bool is_ours =
        block->kind == BLOCK_ARENA && stack && g_strcmp0(stack->allocator, "numaprof") == 0;
    uint32_t owner = is_ours ? replay->owners.own_memory : owner_of_block(replay, process, block);
    note_birth(replay, owner_at(&replay->run, owner), block);
    owner_at(&replay->run, owner)->allocations += block->repeats;
    owner_at(&replay->run, owner)->bytes += (double)block->repeats * (double)block->bytes;
    Extent extent = {block->address, end - block->address, owner};
    begin_block(replay, process, is_ours ? BLOCK_NAMED : block->kind,
                (Range){block->address, end, {extent}});
}

void blocks_add_small(Replay *replay, const Np__SmallBlocks *small)
{
    uint32_t stack = catalog_checked(replay->run.catalog.stacks, small->stack);
    Owner *owner =
        owner_at(&replay->run, owner_intern(replay, (Owner){OWNER_HEAP, .stack = stack}));
    owner->has_small_blocks = true;
    owner->allocations += (double)small->allocations;
    owner->bytes += (double)small->bytes;
}

/* Some runtimes carve stacks out of their heap, so the area counts as a stack only when the
 * pointer is near its top. */
static void place_stack(Replay *replay, const Thread *thread)
{
    const uint64_t largest_bytes = UINT64_C(1) << 30;
    const RangeMap *layers = thread->process->layers;
    uint64_t pointer = thread->stack_pointer;
    static const int candidates[] = {BLOCK_MAPPING, BLOCK_ARENA, LAYER_BACKING};
    const Range *area = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(candidates) && !area; i++)
        area = range_map_find(&layers[candidates[i]], pointer);
    if (!area || range_map_find(&layers[BLOCK_HEAP], pointer))
        return;
    uint64_t bytes = area->end - area->start;
    if (bytes > largest_bytes || area->end - pointer > bytes / 8)
        return;
    uint32_t owner = owner_intern(replay, (Owner){OWNER_STACK, .label = thread->index});
    if (owner_at(&replay->run, owner)->allocations == 0)
        begin_block(replay, thread->process, BLOCK_STACK,
                    (Range){area->start, area->end, {{area->start, bytes, owner}}});
}

void blocks_place_stacks(Replay *replay)
{
    for (guint i = 0; i < replay->tasks.unplaced_stacks->len; i++)
        place_stack(replay, replay->tasks.unplaced_stacks->pdata[i]);
    g_ptr_array_set_size(replay->tasks.unplaced_stacks, 0);
}
