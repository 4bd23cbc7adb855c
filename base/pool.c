#include "base/pool.h"

#include <glib.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/page.h"

enum { LINE_BYTES = 64, FIRST_SLAB_BYTES = 32 << 10, HUGE_BYTES = 2 << 20 };

Pool pool_make(size_t item_bytes, size_t *usage)
{
    return (Pool){(item_bytes + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES, usage};
}

/* It covers the pages at both ends too: to split the mapping would keep realloc from moving it. */
void prefer_huge_pages(void *memory, size_t bytes)
{
    size_t before = (uintptr_t)memory % BASE_PAGE_BYTES;
    if (bytes >= HUGE_BYTES)
        madvise((char *)memory - before, before + bytes, MADV_HUGEPAGE);
}

static void add_slab(Pool *pool)
{
    size_t bytes = CLAMP(pool->slab_bytes, FIRST_SLAB_BYTES, 4 * HUGE_BYTES);
    void **slab = NULL;
    if (posix_memalign((void **)&slab, bytes >= HUGE_BYTES ? HUGE_BYTES : LINE_BYTES, bytes) != 0)
        g_error("cannot allocate %zu bytes", bytes);
    prefer_huge_pages(slab, bytes);
    *slab = pool->slabs;
    pool->slabs = slab;
    pool->unused = (char *)slab + LINE_BYTES;
    pool->unused_bytes = bytes - LINE_BYTES;
    pool->slab_bytes += bytes;
    *pool->usage += bytes;
}

void *pool_take(Pool *pool)
{
    void *item = pool->spare;
    if (item) {
        pool->spare = *(void **)item;
    } else {
        if (pool->unused_bytes < pool->item_bytes)
            add_slab(pool);
        item = pool->unused;
        pool->unused += pool->item_bytes;
        pool->unused_bytes -= pool->item_bytes;
    }
    return memset(item, 0, pool->item_bytes);
}

void pool_give_back(Pool *pool, void *item)
{
    *(void **)item = pool->spare;
    pool->spare = item;
}

void pool_clear(Pool *pool)
{
    while (pool->slabs) {
        void *slab = pool->slabs;
        pool->slabs = *(void **)slab;
        free(slab);
    }
    *pool->usage -= pool->slab_bytes;
    *pool = pool_make(pool->item_bytes, pool->usage);
}
