/* The malloc family. The C++ runtime's operator new ends up here too. */
#include "collector/agent/heap.h"
#include "collector/agent/libraries.h"
#include "collector/agent/placing/placed_blocks.h"
#include "collector/agent/placing/placing.h"
#include "collector/agent/real.h"

/* The C library's headers give the parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT void *malloc(size_t bytes)
{
    return heap_begin(real.malloc(bytes), bytes, THIS_FRAME(), CALL_MALLOC);
}

static __attribute__((noinline)) void free_slowly(void *block)
{
    heap_end(block);
    real.free(block);
}

EXPORT void free(void *block)
{
    bool is_unplaced = !plan_table || placed_blocks_rule_out(block);
    if (LIKELY(is_unplaced && (agent_only_places || shadow_rules_out_large((uintptr_t)block))))
        real.free(block);
    else
        free_slowly(block);
}

EXPORT void *calloc(size_t count, size_t size)
{
    libraries_notice_calloc(THIS_FRAME()[1]);
    return heap_begin(real.calloc(count, size), count * size, THIS_FRAME(), CALL_CALLOC);
}

EXPORT void *realloc(void *block, size_t bytes)
{
    Resizing resizing = heap_before_resize(block);
    void *resized = real.realloc(block, bytes);
    heap_after_resize(&resizing, resized || !bytes);
    return heap_begin(resized, bytes, THIS_FRAME(), CALL_REALLOC);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t bytes)
{
    heap_expect_block();
    int failure = real.posix_memalign(block, alignment, bytes);
    if (!failure)
        heap_begin_once(*block, bytes, heap_header_bytes, THIS_FRAME(), CALL_POSIX_MEMALIGN);
    return failure;
}

EXPORT void *aligned_alloc(size_t alignment, size_t bytes)
{
    heap_expect_block();
    void *block = real.aligned_alloc(alignment, bytes);
    heap_begin_once(block, bytes, heap_header_bytes, THIS_FRAME(), CALL_ALIGNED_ALLOC);
    return block;
}

EXPORT void *memalign(size_t alignment, size_t bytes)
{
    heap_expect_block();
    void *block = real.memalign(alignment, bytes);
    heap_begin_once(block, bytes, heap_header_bytes, THIS_FRAME(), CALL_MEMALIGN);
    return block;
}

EXPORT void *valloc(size_t bytes)
{
    heap_expect_block();
    void *block = real.valloc(bytes);
    heap_begin_once(block, bytes, heap_header_bytes, THIS_FRAME(), CALL_VALLOC);
    return block;
}

EXPORT void *pvalloc(size_t bytes)
{
    heap_expect_block();
    void *block = real.pvalloc(bytes);
    heap_begin_once(block, round_up(bytes, AGENT_PAGE_BYTES), heap_header_bytes, THIS_FRAME(),
                    CALL_PVALLOC);
    return block;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
