/* What one thread writes without a lock: its ring and its totals. A lane outlives its thread. */
#pragma once

#include "collector/agent/sites.h"

typedef struct Lane {
    struct Lane *next; /* in a circle */
    uint32_t tid;
    uint64_t capacity; /* in records */
    uint64_t read;     /* as last seen */
    AgentRing *ring;
    AgentTotal *totals;
    SiteMemo memo;
} Lane;

/* A lane for the calling thread, or NULL. */
Lane *lane_take(uint32_t tid);
void lane_leave_parent(void);

/* Never waits for the reader: it counts the record as lost when there is no room. */
bool lane_log(Lane *lane, AgentRecord record);
