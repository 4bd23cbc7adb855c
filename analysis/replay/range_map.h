/* Disjoint address ranges with a small value each. Copies share their storage until they change. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/pool.h"

#define RANGE_MAP_MAX_LANES 64

/* Where a search ended. Any value is safe, since it is checked before use. */
typedef uint32_t RangeHint;

/* An object that the range is all or a piece of. */
typedef struct {
    uint64_t origin; /* where it begins */
    uint64_t bytes;
    uint32_t id;
    uint32_t detail; /* for a heap block, a RangeHint to the history of its pages */
} Extent;

/* How pages came into being. */
typedef struct {
    uint32_t thread;
    uint32_t location;
    uint32_t owner; /* whose first-touch bytes they count in; 0 for nobody's */
    uint32_t policy;
    uint16_t node;
    uint16_t toucher_node; /* of the CPU that made the touch */
    uint8_t page_shift;
    uint8_t flags;
    uint16_t slice; /* of AnalysisObserver.slice_ns, in which the touch fell */
} PageHistory;

/* Neither member has padding, so values compare as bytes. */
typedef union {
    Extent extent;
    PageHistory page;
} RangeValue;

typedef struct {
    uint64_t start;
    uint64_t end;
    RangeValue value;
} Range;

typedef struct RangeLeaf RangeLeaf;

/* Start with only `pool` set. */
typedef struct {
    Pool *pool; /* from range_pool_make(); a copy must use the same */
    uint64_t *firsts;
    RangeLeaf **leaves;
    size_t leaf_count;
    size_t capacity;
    size_t changed_leaf; /* tried first, since changes come in clusters */
} RangeMap;

Pool range_pool_make(size_t *usage);

/* A result is valid until the map changes. */
const Range *range_map_find(const RangeMap *map, uint64_t address);

/* The first range that ends after the address, or NULL. */
const Range *range_map_next(const RangeMap *map, uint64_t address);

/* Many finds at once, whose cache misses overlap. */
void range_map_find_many(const RangeMap *const *maps, const uint64_t *addresses, size_t count,
                         const Range **found);

/* The same, but each first tries its hint, and mends it if that was wrong. */
void range_map_find_hinted(const RangeMap *const *maps, const uint64_t *addresses,
                           RangeHint *const *hints, size_t count, const Range **found);

/* Both cut what was there. The second also joins neighbours of equal value. */
void range_map_set(RangeMap *map, Range range);
void range_map_paint(RangeMap *map, Range range);

void range_map_erase(RangeMap *map, uint64_t start, uint64_t end);
void range_map_copy(RangeMap *to, const RangeMap *from);
void range_map_clear(RangeMap *map);

/* The end of a range whose size may be anything. */
static inline uint64_t range_end(uint64_t start, uint64_t bytes)
{
    return bytes > UINT64_MAX - start ? UINT64_MAX : start + bytes;
}

/* Steps through the pieces of the map within [*at, end). The map may change between steps. */
static inline bool range_map_step(const RangeMap *map, uint64_t *at, uint64_t end, Range *piece)
{
    const Range *range = *at < end ? range_map_next(map, *at) : NULL;
    if (!range || range->start >= end)
        return false;
    *piece = *range;
    if (piece->start < *at)
        piece->start = *at;
    if (piece->end > end)
        piece->end = end;
    *at = piece->end;
    return true;
}
