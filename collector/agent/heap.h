/* Notes the beginning and the end of heap blocks, for the hooks of every allocator. */
#pragma once

#include "collector/agent/agent.h"
#include "collector/agent/placing/placing.h"
#include "collector/agent/shadow.h"

/* The bytes that the C library's malloc keeps after a block, which count as part of it; or 0. */
extern HIDDEN size_t heap_header_bytes;

/* `header_bytes` is 0 for an allocator that may pack two blocks of 8 bytes into one cell. */
void *heap_begin_slowly(void *block, size_t bytes, size_t header_bytes, Frame frame,
                        AgentCall call);

/* Leaves the agent, which the caller has entered. `known` may be NULL. */
void *heap_begin_small(void *block, size_t bytes, size_t header_bytes, const MemoEntry *known,
                       Frame frame, AgentCall call);

ALWAYS_INLINE void heap_count(Lane *lane, uint32_t site, size_t bytes)
{
    lane->totals[site].allocations++;
    lane->totals[site].bytes += bytes;
}

/* Returns the block. `frame` is that of the hook. What is inlined here is the whole path of a hot
 * loop: a small block, from a known stack, that the same site had before. */
ALWAYS_INLINE void *heap_begin_padded(void *block, size_t bytes, size_t header_bytes, Frame frame,
                                      AgentCall call)
{
    agent_thread.last_block = block;
    if (LIKELY(bytes < AGENT_LARGE_BYTES && agent_is_ready() && !agent_thread.in_allocator)) {
        agent_set_busy(true);
        Lane *lane = agent_thread.lane;
        const MemoEntry *known = memo_recall(&lane->memo, frame, call | SITE_IS_SMALL);
        if (LIKELY(known &&
                   shadow_already_says((uintptr_t)block, bytes + header_bytes, known->site))) {
            heap_count(lane, known->site, bytes);
            agent_leave();
            return block;
        }
        block = heap_begin_small(block, bytes, header_bytes, known, frame, call);
    } else if (!agent_only_places || bytes >= PLAN_LEAST_BLOCK_BYTES) {
        block = heap_begin_slowly(block, bytes, header_bytes, frame, call);
    }
    __asm__ volatile(""); /* a tail call would give up the frame */
    return block;
}

ALWAYS_INLINE void *heap_begin(void *block, size_t bytes, Frame frame, AgentCall call)
{
    return heap_begin_padded(block, bytes, heap_header_bytes, frame, call);
}

/* One entry point of an allocator may call another, whose hook then notes the block. A hook for
 * which that can happen puts its call between these two. */
ALWAYS_INLINE void heap_expect_block(void)
{
    agent_thread.last_block = NULL;
}

void heap_begin_once(void *block, size_t bytes, size_t header_bytes, Frame frame, AgentCall call);

/* Call it before the block is freed. It does nothing for a small one. */
void heap_end(void *block);

/* A block on its way through realloc, which may fail and leave it as it was. */
typedef struct {
    uintptr_t address;
    uint16_t *start;
    uint64_t time_ns;
} Resizing;

Resizing heap_before_resize(void *block);
void heap_after_resize(const Resizing *resizing, bool ended);
