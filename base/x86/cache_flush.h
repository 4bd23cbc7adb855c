/* Evicts memory from every cache, so that a trial's next access to it is sure to miss. */
#pragma once

#include <emmintrin.h>

static inline void cache_flush_line(const void *address)
{
    _mm_clflush(address);
}

/* Returns once the flushes before it have taken effect. */
static inline void cache_flush_wait(void)
{
    _mm_mfence();
}
