/* What a replay needs to know of an instruction, worked out once for each. */
#pragma once

#include "analysis/replay/state.h"

typedef enum {
    LOCATION_KNOWN = 1 << 0,
    LOCATION_SELECTED = 1 << 1, /* by the filters on module and function */
    LOCATION_IN_AGENT = 1 << 2,
    LOCATION_WAITS = 1 << 3,
    LOCATION_IN_BULK = 1 << 4, /* of memcpy and its like, which know no fields */
} LocationTrait;

unsigned location_find_traits(Replay *replay, uint32_t location);

/* The location must be 0 or one that the catalog has. */
static inline unsigned location_traits(Replay *replay, uint32_t location)
{
    const GByteArray *known = replay->location_traits;
    if (location < known->len && known->data[location] != 0)
        return known->data[location];
    return location_find_traits(replay, location);
}
