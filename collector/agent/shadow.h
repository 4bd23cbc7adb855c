/* What the agent knows by address: who allocated each small block, and where large ones start. */
#pragma once

#include <stddef.h>

#include "collector/agent/layout.h"
#include "collector/agent/system.h"

#define CHUNK_SLOTS 32768

typedef struct {
    _Atomic uint32_t key; /* the chunk's number + 1 */
    uint16_t older_slot;  /* + 1, in the list of all chunks */
    bool inherited;       /* an empty cell may stand for a block of the parent process */
    bool refused;         /* there was no room for its shadow */
    AgentShadow *_Atomic shadow;
    /* For each page, 1 + the offset of the logged block that starts there: two cannot. It is
     * private, so that the child of a fork can end the blocks that it inherits. */
    uint16_t *large_starts;
} Chunk;

extern HIDDEN Chunk shadow_chunks[CHUNK_SLOTS];

Chunk *shadow_probe(uintptr_t address);
void shadow_leave_parent(void);

/* With `shares_cell`, the block may lie in one cell with another site's. */
void shadow_write(uintptr_t address, size_t bytes, uint16_t site, bool shares_cell);

/* For a block that could not be logged: earlier small blocks there must not lend it their names. */
void shadow_disown(uintptr_t address, size_t bytes);

/* The entry of `large_starts` for an address, made if need be, or NULL. */
uint16_t *shadow_make_large_start(uintptr_t address);

ALWAYS_INLINE Chunk *shadow_find(uintptr_t address)
{
    uint64_t number = address >> AGENT_CHUNK_SHIFT;
    Chunk *chunk = &shadow_chunks[number % CHUNK_SLOTS];
    uint32_t key = atomic_load_explicit(&chunk->key, memory_order_acquire);
    return LIKELY(key == number + 1) ? chunk : key ? shadow_probe(address) : NULL;
}

ALWAYS_INLINE uint16_t large_start_value(uintptr_t address)
{
    return address % AGENT_PAGE_BYTES + 1;
}

/* The entry that says that a logged block starts at the address, or NULL. */
ALWAYS_INLINE uint16_t *shadow_find_large_start(uintptr_t address)
{
    Chunk *chunk = shadow_find(address);
    if (UNLIKELY(!chunk))
        return NULL;
    uint16_t *start = &chunk->large_starts[address % AGENT_CHUNK_BYTES / AGENT_PAGE_BYTES];
    return UNLIKELY(*start == large_start_value(address)) ? start : NULL;
}

/* A quick test, which nearly every small block passes as it is freed. The allocator is likely to
 * hand that block out next, so its cell is fetched meanwhile. */
ALWAYS_INLINE bool shadow_rules_out_large(uintptr_t address)
{
    const Chunk *chunk = &shadow_chunks[(address >> AGENT_CHUNK_SHIFT) % CHUNK_SLOTS];
    uintptr_t cells = (uintptr_t)atomic_load_explicit(&chunk->shadow, memory_order_relaxed);
    if (LIKELY(cells)) /* a prefetch of an unmapped address walks the page tables every time */
        __builtin_prefetch(
            (const void *)(cells + address % AGENT_CHUNK_BYTES / AGENT_CELL_BYTES * 2));
    return atomic_load_explicit(&chunk->key, memory_order_acquire) ==
               (address >> AGENT_CHUNK_SHIFT) + 1 &&
           chunk->large_starts[address % AGENT_CHUNK_BYTES / AGENT_PAGE_BYTES] !=
               large_start_value(address);
}

/* True when a block is reused by the site that had it last, as in most hot loops. It makes no
 * call, and so may say no for a chunk that is not in its first slot. */
ALWAYS_INLINE bool shadow_already_says(uintptr_t address, size_t bytes, uint16_t site)
{
    const Chunk *chunk = &shadow_chunks[(address >> AGENT_CHUNK_SHIFT) % CHUNK_SLOTS];
    const AgentShadow *shadow = atomic_load_explicit(&chunk->shadow, memory_order_acquire);
    uint64_t offset = address % AGENT_CHUNK_BYTES;
    if (UNLIKELY(!shadow || chunk->key != (address >> AGENT_CHUNK_SHIFT) + 1 ||
                 offset + bytes > AGENT_CHUNK_BYTES))
        return false;
    const uint16_t *cell = &shadow->cells[offset / AGENT_CELL_BYTES];
    for (;; cell += 8, bytes -= 8 * AGENT_CELL_BYTES) {
        /* Eight cells at a time: what this reads past the last cell is the first stamps. */
        size_t matching_bytes = (unsigned)__builtin_ctz(~eight_cells_equal(cell, site)) *
                                (AGENT_CELL_BYTES / sizeof *cell);
        if (LIKELY(matching_bytes >= bytes))
            return true;
        if (matching_bytes < 8 * AGENT_CELL_BYTES)
            return false;
    }
}
