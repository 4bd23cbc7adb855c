/* What an Intel event's code says of its samples. The codes have held from Sandy Bridge on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/records.h"

typedef struct {
    Operation operation; /* OPERATION_NONE where the code does not tell */
    Level level;
    bool has_latency;
    bool takes_threshold;
    bool is_auxiliary; /* only there to lead the load event's group */
} IntelEventMeaning;

/* Event 0x2cd has a latency only on the cores that also have the auxiliary event. */
IntelEventMeaning intel_event_meaning(uint64_t config, bool core_has_auxiliary);
