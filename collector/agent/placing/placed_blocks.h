/* The live blocks that have a policy of the plan's. Threads share it without a lock. */
#pragma once

#include "collector/agent/placing/pages.h"
#include "collector/agent/system.h"

#define PLACED_SET_BITS 11

extern HIDDEN _Atomic uint8_t placed_set_sizes[1 << PLACED_SET_BITS];

ALWAYS_INLINE uint64_t placed_set_of(const void *block)
{
    return (uintptr_t)block * HASH_FACTOR >> (64 - PLACED_SET_BITS);
}

/* A quick test, which is all that most calls of free() need. */
ALWAYS_INLINE bool placed_blocks_rule_out(const void *block)
{
    return !atomic_load_explicit(&placed_set_sizes[placed_set_of(block)], memory_order_relaxed);
}

/* False where there is no room. The kernel gives a process 65,530 areas by default, and malloc
 * fails beyond that, so the areas that policies split off are limited too. */
bool placed_blocks_add(const void *block, uint64_t bytes, uint32_t areas);

/* Returns the block's size, or 0 where it is not there. */
uint64_t placed_blocks_remove(const void *block);
