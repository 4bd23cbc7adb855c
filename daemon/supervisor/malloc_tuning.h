/* How the daemon's processes set up malloc. */
#pragma once

#include <malloc.h>
#include <sys/prctl.h>

/* Each round fills and empties megabytes of buffers. By default glibc would give them back to the
 * kernel every time, and fault them in again. */
static inline void malloc_keep_buffers(void)
{
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* huge pages would make its sparse heap resident */
}

static inline void malloc_release_buffers(void)
{
    malloc_trim(0);
}
