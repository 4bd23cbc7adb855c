#include "tests/workloads/fields/hammer.h"

#include "tests/workloads/agent/work.h"

/* Atomic additions are slow even in the cache, so nearly every sample lands on one. */
void hammer(void *first, void *second)
{
    size_t stride = (size_t)((char *)second - (char *)first);
    for (double until = cpu_ms() + 15; cpu_ms() < until;) {
        for (size_t step = 0; step < (size_t)20 * COUNT; step++)
            __atomic_fetch_add((char *)first + step % COUNT * stride, 0, __ATOMIC_SEQ_CST);
    }
}
