/* Finds the blocks that a plan names in a running process. */
#pragma once

#include "cli/placing/apply/observation.h"
#include "cli/placing/plan.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    const PlanEntry *entry;
} NamedBlock;

/* The NamedBlocks of the entries that pick nodes, by rising address and without overlaps. A global
 * is found by its symbol. A heap block is found only if it got a sample. */
GArray *named_blocks_find(uint32_t pid, const PlacementPlan *plan, const Observation *observation);
