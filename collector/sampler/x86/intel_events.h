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

/* On Sandy and Ivy Bridge, event 0x2cd lacks the latency that this claims, and gives 0. */
IntelEventMeaning intel_event_meaning(uint64_t config);
