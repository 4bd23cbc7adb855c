/* Items of one size, packed into huge pages. Samples fall at random on hundreds of megabytes of
 * them, and with small pages most of the time would go to TLB misses. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t item_bytes;
    size_t *usage; /* the bytes that the pool takes are added here */
    size_t slab_bytes;
    void *slabs; /* a linked list: the first word of each slab points to the next slab */
    void *spare; /* the items that were given back, linked in the same way */
    char *unused;
    size_t unused_bytes;
} Pool;

Pool pool_make(size_t item_bytes, size_t *usage);

/* Zeroed, and at the start of a cache line. */
void *pool_take(Pool *pool);

void pool_give_back(Pool *pool, void *item);

/* Frees every item. The pool stays usable. */
void pool_clear(Pool *pool);

/* The empty statement keeps GCC from removing a function that does nothing else. */
static inline void prefetch(const void *memory)
{
    __builtin_prefetch(memory);
    __asm__ volatile("");
}

static inline void prefetch_bytes(const void *start, size_t bytes)
{
    const size_t line_bytes = 64;
    for (size_t offset = 0; offset < bytes; offset += line_bytes)
        prefetch((const char *)start + offset);
    prefetch((const char *)start + bytes - 1);
}

/* Asks for huge pages under a large allocation. */
void prefer_huge_pages(void *memory, size_t bytes);
