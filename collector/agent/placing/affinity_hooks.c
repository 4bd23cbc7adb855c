/* Programs size their teams by their own affinity, so a plan's pinning must not show in it. */
#include "collector/agent/placing/pinning.h"
#include "collector/agent/real.h"

/* The C library's headers give the parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT int sched_getaffinity(pid_t tid, size_t bytes, cpu_set_t *cpus)
{
    int result = real.sched_getaffinity(tid, bytes, cpus);
    if (result == 0)
        pinning_conceal(tid, cpus, bytes);
    return result;
}

EXPORT int pthread_getaffinity_np(pthread_t thread, size_t bytes, cpu_set_t *cpus)
{
    int failure = real.pthread_getaffinity_np(thread, bytes, cpus);
    if (!failure && thread == (pthread_t)thread_pointer())
        pinning_conceal(0, cpus, bytes);
    return failure;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
