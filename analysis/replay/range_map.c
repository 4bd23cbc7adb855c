/* A sorted list of leaves, each a sorted list of ranges. No leaf is empty. */
#include "analysis/replay/range_map.h"

#include <glib.h>
#include <string.h>

enum {
    GROUP = 8,
    LEAF_RANGES = GROUP * GROUP,
    BYTES_PER_LEAF_SLOT = sizeof(uint64_t) + sizeof(RangeLeaf *)
};

/* A search reads one cache line of each array. */
struct RangeLeaf {
    uint64_t group_starts[GROUP]; /* every eighth of `starts` */
    uint64_t starts[LEAF_RANGES]; /* padded with UINT64_MAX, so that a search needs no count */
    uint32_t count;
    uint32_t references;
    Range ranges[LEAF_RANGES]; /* padded with empty ones, on which an old hint may fall */
};

typedef struct {
    size_t leaf;
    size_t slot;
} Position;

Pool range_pool_make(size_t *usage)
{
    return pool_make(sizeof(RangeLeaf), usage);
}

/* The last key that is not above the address, or else the first. */
static inline size_t search(const uint64_t *keys, size_t count, uint64_t address)
{
    size_t base = 0;
    while (count > 1) {
        size_t half = count / 2;
        base += keys[base + half] <= address ? half : 0;
        count -= half;
    }
    return base;
}

static inline size_t search_group(const uint64_t *keys, uint64_t address)
{
    size_t found = 0;
#pragma GCC unroll 8
    for (size_t i = 1; i < GROUP; i++)
        found += keys[i] <= address;
    return found;
}

/* No range holds the highest address, and a search for it would run into the padding. */
static inline uint64_t searchable(uint64_t address)
{
    return MIN(address, UINT64_MAX - 1);
}

static inline Position locate(const RangeMap *map, uint64_t address)
{
    address = searchable(address);
    size_t index = map->changed_leaf;
    if (index >= map->leaf_count || map->firsts[index] > address ||
        (index + 1 < map->leaf_count && map->firsts[index + 1] <= address))
        index = search(map->firsts, map->leaf_count, address);
    const RangeLeaf *leaf = map->leaves[index];
    size_t first = search_group(leaf->group_starts, address) * GROUP;
    return (Position){index, first + search_group(leaf->starts + first, address)};
}

static inline const Range *range_at(const RangeMap *map, Position at)
{
    return &map->leaves[at.leaf]->ranges[at.slot];
}

static bool locate_next(const RangeMap *map, uint64_t address, Position *at)
{
    if (map->leaf_count == 0)
        return false;
    *at = locate(map, address);
    if (range_at(map, *at)->end > address)
        return true;
    if (++at->slot == map->leaves[at->leaf]->count)
        *at = (Position){at->leaf + 1, 0};
    return at->leaf < map->leaf_count;
}

const Range *range_map_find(const RangeMap *map, uint64_t address)
{
    if (map->leaf_count == 0 || address < map->firsts[0])
        return NULL;
    const Range *range = range_at(map, locate(map, address));
    return address < range->end ? range : NULL;
}

const Range *range_map_next(const RangeMap *map, uint64_t address)
{
    Position at;
    return locate_next(map, address, &at) ? range_at(map, at) : NULL;
}

/* One of many searches that advance in step. */
typedef struct {
    const RangeMap *map;
    uint64_t address;
    size_t index; /* among the caller's */
    const uint64_t *first;
    size_t width;
    const RangeLeaf *leaf;
    size_t slot;
} Search;

/* Returns how many searches that needs: 0 or 1. */
static inline size_t search_begin(Search *one, const RangeMap *map, uint64_t address, size_t index)
{
    one->map = map;
    one->address = searchable(address);
    one->index = index;
    one->first = map->firsts;
    one->width = map->leaf_count;
    return map->leaf_count > 0;
}

static inline void prefetch_range(const Range *range)
{
    prefetch(range);
    prefetch((const char *)(range + 1) - 1);
}

static inline const Range *if_holding(const Range *range, uint64_t address)
{
    return ((range->start <= address) & (address < range->end)) ? range : NULL;
}

static void search_all(Search *searches, size_t count, const uint64_t *addresses,
                       const Range **found)
{
    Search *end = searches + count;
    size_t widest = 0;
    for (const Search *one = searches; one < end; one++)
        widest = MAX(widest, one->width);
    for (; widest > 1; widest = (widest + 3) / 4) {
        for (Search *one = searches; one < end; one++) {
            size_t half = one->width / 2;
            size_t quarter = (one->width - half) / 2;
            const uint64_t *first =
                one->first[half] <= one->address ? one->first + half : one->first;
            one->first = first[quarter] <= one->address ? first + quarter : first;
            one->width -= half + quarter;
        }
    }
    for (Search *one = searches; one < end; one++) {
        one->leaf = one->map->leaves[one->first - one->map->firsts];
        prefetch(one->leaf->group_starts);
    }
    for (Search *one = searches; one < end; one++) {
        one->slot = search_group(one->leaf->group_starts, one->address) * GROUP;
        prefetch(&one->leaf->starts[one->slot]);
    }
    for (Search *one = searches; one < end; one++) {
        one->slot += search_group(&one->leaf->starts[one->slot], one->address);
        prefetch_range(&one->leaf->ranges[one->slot]);
    }
    for (const Search *one = searches; one < end; one++)
        found[one->index] = if_holding(&one->leaf->ranges[one->slot], addresses[one->index]);
}

void range_map_find_many(const RangeMap *const *maps, const uint64_t *addresses, size_t count,
                         const Range **found)
{
    Search searches[RANGE_MAP_MAX_LANES];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        found[i] = NULL;
        used += search_begin(&searches[used], maps[i], addresses[i], i);
    }
    search_all(searches, used, addresses, found);
}

void range_map_find_hinted(const RangeMap *const *maps, const uint64_t *addresses,
                           RangeHint *const *hints, size_t count, const Range **found)
{
    static const Range empty;
    for (size_t i = 0; i < count; i++) {
        Position at = {*hints[i] / LEAF_RANGES, *hints[i] % LEAF_RANGES};
        found[i] = at.leaf < maps[i]->leaf_count ? range_at(maps[i], at) : &empty;
        prefetch_range(found[i]);
    }
    Search searches[RANGE_MAP_MAX_LANES];
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        found[i] = if_holding(found[i], addresses[i]);
        used += search_begin(&searches[used], maps[i], addresses[i], i) & !found[i];
    }
    search_all(searches, used, addresses, found);
    for (const Search *one = searches; one < searches + used; one++)
        *hints[one->index] = (RangeHint)((one->first - one->map->firsts) * LEAF_RANGES + one->slot);
}

static void release_leaf(RangeMap *map, RangeLeaf *leaf)
{
    if (--leaf->references == 0)
        pool_give_back(map->pool, leaf);
}

static RangeLeaf *own_leaf(RangeMap *map, size_t index)
{
    RangeLeaf *leaf = map->leaves[index];
    if (leaf->references == 1)
        return leaf;
    leaf->references--;
    leaf = map->leaves[index] = memcpy(pool_take(map->pool), leaf, sizeof *leaf);
    leaf->references = 1;
    return leaf;
}

static void reserve(RangeMap *map, size_t capacity)
{
    *map->pool->usage += (capacity - map->capacity) * BYTES_PER_LEAF_SLOT;
    map->capacity = capacity;
    map->firsts = g_renew(uint64_t, map->firsts, capacity);
    map->leaves = g_renew(RangeLeaf *, map->leaves, capacity);
}

static void add_leaf(RangeMap *map, size_t index)
{
    if (map->leaf_count == map->capacity)
        reserve(map, map->capacity * 2 + 1);
    size_t after = map->leaf_count++ - index;
    memmove(map->firsts + index + 1, map->firsts + index, after * sizeof *map->firsts);
    memmove(map->leaves + index + 1, map->leaves + index, after * sizeof *map->leaves);
    RangeLeaf *leaf = map->leaves[index] = pool_take(map->pool);
    memset(leaf->starts, 0xff, sizeof leaf->starts);
    leaf->references = 1;
}

static void remove_leaf(RangeMap *map, size_t index)
{
    release_leaf(map, map->leaves[index]);
    size_t after = --map->leaf_count - index;
    memmove(map->firsts + index, map->firsts + index + 1, after * sizeof *map->firsts);
    memmove(map->leaves + index, map->leaves + index + 1, after * sizeof *map->leaves);
}

/* Replaces `removed` ranges of one leaf by `added` others, which must fit. */
static void splice(RangeMap *map, Position at, size_t removed, const Range *ranges, size_t added)
{
    RangeLeaf *leaf = own_leaf(map, at.leaf);
    size_t from = at.slot + removed;
    size_t to = at.slot + added;
    size_t tail = leaf->count - from;
    if (from != to) {
        memmove(leaf->ranges + to, leaf->ranges + from, tail * sizeof(Range));
        memmove(leaf->starts + to, leaf->starts + from, tail * sizeof(uint64_t));
    }
    for (size_t i = 0; i < added; i++) {
        leaf->ranges[at.slot + i] = ranges[i];
        leaf->starts[at.slot + i] = ranges[i].start;
    }
    for (size_t i = to + tail; i < leaf->count; i++) {
        leaf->starts[i] = UINT64_MAX;
        leaf->ranges[i].end = 0;
    }
    leaf->count = (uint32_t)(to + tail);
    for (size_t i = 0; i < GROUP; i++)
        leaf->group_starts[i] = leaf->starts[i * GROUP];
    map->firsts[at.leaf] = leaf->starts[0];
    map->changed_leaf = at.leaf;
}

/* Makes room at a position in a full leaf. Addresses mostly rise or fall, and a split at the
 * position itself then leaves full leaves behind. */
static Position split(RangeMap *map, Position at)
{
    bool at_edge = at.slot <= 1 || at.slot >= LEAF_RANGES - 1;
    if (at.slot == 0) {
        add_leaf(map, at.leaf);
        return at;
    }
    size_t kept = at_edge ? at.slot : LEAF_RANGES / 2;
    add_leaf(map, at.leaf + 1);
    splice(map, (Position){at.leaf + 1, 0}, 0, map->leaves[at.leaf]->ranges + kept,
           LEAF_RANGES - kept);
    splice(map, (Position){at.leaf, kept}, LEAF_RANGES - kept, NULL, 0);
    if (at.slot > kept || kept == LEAF_RANGES)
        return (Position){at.leaf + 1, at.slot - kept};
    return at;
}

/* The range must overlap none. */
static void insert(RangeMap *map, const Range *range)
{
    Position at = {0, 0};
    if (map->leaf_count == 0) {
        add_leaf(map, 0);
    } else {
        at = locate(map, range->start);
        at.slot += range_at(map, at)->start < range->start;
    }
    if (at.slot == LEAF_RANGES && at.leaf + 1 < map->leaf_count &&
        map->leaves[at.leaf + 1]->count < LEAF_RANGES)
        at = (Position){at.leaf + 1, 0};
    if (map->leaves[at.leaf]->count == LEAF_RANGES)
        at = split(map, at);
    splice(map, at, 0, range, 1);
}

static void join_if_sparse(RangeMap *map, size_t left)
{
    if (left + 1 >= map->leaf_count)
        return;
    const RangeLeaf *right = map->leaves[left + 1];
    if (map->leaves[left]->count + right->count > LEAF_RANGES / 2)
        return;
    splice(map, (Position){left, map->leaves[left]->count}, 0, right->ranges, right->count);
    remove_leaf(map, left + 1);
}

/* Removes the ranges of one leaf that end by `end`, from the position on. */
static void remove_whole(RangeMap *map, Position at, uint64_t end)
{
    const RangeLeaf *leaf = map->leaves[at.leaf];
    size_t stop = at.slot;
    while (stop < leaf->count && leaf->ranges[stop].end <= end)
        stop++;
    if (stop - at.slot == leaf->count) {
        remove_leaf(map, at.leaf);
        return;
    }
    splice(map, at, stop - at.slot, NULL, 0);
    if (map->leaves[at.leaf]->count > LEAF_RANGES / 4)
        return;
    join_if_sparse(map, at.leaf);
    if (at.leaf > 0)
        join_if_sparse(map, at.leaf - 1);
}

void range_map_erase(RangeMap *map, uint64_t start, uint64_t end)
{
    Position at;
    while (start < end && locate_next(map, start, &at) && range_at(map, at)->start < end) {
        Range head = *range_at(map, at);
        Range tail = head;
        head.end = start;
        tail.start = end;
        bool keeps_head = head.start < head.end;
        bool keeps_tail = tail.start < tail.end;
        if (keeps_head || keeps_tail)
            splice(map, at, 1, keeps_head ? &head : &tail, 1);
        else
            remove_whole(map, at, end);
        if (keeps_head && keeps_tail)
            insert(map, &tail);
        if (tail.end >= end)
            return;
    }
}

void range_map_set(RangeMap *map, Range range)
{
    if (range.start >= range.end)
        return;
    range_map_erase(map, range.start, range.end);
    insert(map, &range);
}

static bool same_value(const Range *a, const Range *b)
{
    return a && memcmp(&a->value.extent, &b->value.extent, sizeof(Extent)) == 0;
}

void range_map_paint(RangeMap *map, Range range)
{
    if (range.start >= range.end)
        return;
    const Range *before = range.start > 0 ? range_map_find(map, range.start - 1) : NULL;
    const Range *after = range_map_find(map, range.end);
    if (same_value(before, &range))
        range.start = before->start;
    if (same_value(after, &range))
        range.end = after->end;
    range_map_set(map, range);
}

void range_map_copy(RangeMap *to, const RangeMap *from)
{
    range_map_clear(to);
    reserve(to, from->leaf_count);
    to->leaf_count = from->leaf_count;
    for (size_t i = 0; i < from->leaf_count; i++) {
        to->firsts[i] = from->firsts[i];
        to->leaves[i] = from->leaves[i];
        to->leaves[i]->references++;
    }
}

void range_map_clear(RangeMap *map)
{
    for (size_t i = 0; i < map->leaf_count; i++)
        release_leaf(map, map->leaves[i]);
    map->leaf_count = 0;
    reserve(map, 0);
}
