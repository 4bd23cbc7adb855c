/* The live blocks that have a policy of the plan's. Threads share it without a lock. */
#pragma once

#include "collector/agent/placing/pages.h"

/* False where there is no room. The kernel gives a process 65,530 areas by default, and malloc
 * fails beyond that, so the areas that policies split off are limited too. */
bool placed_blocks_add(const void *block, uint64_t bytes, uint32_t areas);

/* Returns the block's size, or 0 where it is not there. */
uint64_t placed_blocks_remove(const void *block);
