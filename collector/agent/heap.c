#include "collector/agent/heap.h"

#include "collector/agent/placing/placing.h"

size_t heap_header_bytes;

void *heap_begin_small(void *block, size_t bytes, size_t header_bytes, const MemoEntry *known,
                       Frame frame, AgentCall call)
{
    Lane *lane = agent_thread.lane;
    if (block) {
        uint32_t site =
            known ? known->site
                  : sites_find(&lane->memo, frame, call | SITE_IS_SMALL, &agent_thread.stack);
        heap_count(lane, site, bytes);
        shadow_write((uintptr_t)block, bytes + header_bytes, site,
                     !header_bytes && bytes <= AGENT_CELL_BYTES / 2);
    }
    agent_leave();
    return block;
}

static void begin_large(Lane *lane, uintptr_t address, size_t bytes, Frame frame, AgentCall call)
{
    AgentRecord record = {.type = LOG_HEAP, .address = address, .bytes = bytes};
    record.site = sites_find(&lane->memo, frame, call | SITE_WITH_SCRIPT, &agent_thread.stack);
    uint16_t *start = shadow_make_large_start(address);
    record.time_ns = system_now_ns();
    if (start && agent_write(lane, record))
        *start = large_start_value(address);
    else
        shadow_disown(address, bytes);
}

void *heap_begin_slowly(void *block, size_t bytes, size_t header_bytes, Frame frame, AgentCall call)
{
    if (!block || agent_thread.in_allocator)
        return block;
    if (UNLIKELY(plan_table && bytes >= PLAN_LEAST_BLOCK_BYTES))
        placing_begin_block(block, bytes, frame);
    Lane *lane = agent_enter();
    if (!lane)
        return block;
    if (bytes < AGENT_LARGE_BYTES)
        return heap_begin_small(block, bytes, header_bytes, NULL, frame, call);
    begin_large(lane, (uintptr_t)block, bytes, frame, call);
    agent_leave();
    return block;
}

void heap_begin_once(void *block, size_t bytes, size_t header_bytes, Frame frame, AgentCall call)
{
    if (block != agent_thread.last_block)
        heap_begin_padded(block, bytes, header_bytes, frame, call);
}

void heap_end(void *block)
{
    if (UNLIKELY(plan_table))
        placing_end_block(block);
    uintptr_t address = (uintptr_t)block;
    uint16_t *start = shadow_find_large_start(address);
    if (!start)
        return;
    *start = 0;
    agent_log((AgentRecord){.type = LOG_HEAP_END, .time_ns = system_now_ns(), .address = address});
}

Resizing heap_before_resize(void *block)
{
    if (UNLIKELY(plan_table))
        placing_end_block(block);
    Resizing resizing = {(uintptr_t)block, shadow_find_large_start((uintptr_t)block), 0};
    if (resizing.start) {
        /* Once realloc has moved the block, another thread may own this entry. */
        *resizing.start = 0;
        resizing.time_ns = system_now_ns();
    }
    return resizing;
}

void heap_after_resize(const Resizing *resizing, bool ended)
{
    if (!resizing->start)
        return;
    if (ended)
        agent_log((AgentRecord){
            .type = LOG_HEAP_END, .time_ns = resizing->time_ns, .address = resizing->address});
    else
        *resizing->start = large_start_value(resizing->address);
}
