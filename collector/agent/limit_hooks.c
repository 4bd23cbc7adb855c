/* Follows the limit on the address space, so that the agent need not ask each time that it grows: a
 * seccomp filter that it has not seen is likely to allow only the calls that malloc makes. */
#include <sys/resource.h>

#include "collector/agent/pool.h"
#include "collector/agent/real.h"

/* The C library's headers give the parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
    int result = real.setrlimit(resource, limit);
    if (result == 0 && resource == RLIMIT_AS)
        pool_read_limit();
    return result;
}

EXPORT int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *limit,
                   struct rlimit *old_limit)
{
    int result = real.prlimit(pid, resource, limit, old_limit);
    if (result == 0 && resource == RLIMIT_AS && limit)
        pool_read_limit();
    return result;
}

EXPORT int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *limit)
    __attribute__((alias("setrlimit")));
EXPORT int prlimit64(pid_t pid, enum __rlimit_resource resource, const struct rlimit64 *limit,
                     struct rlimit64 *old_limit) __attribute__((alias("prlimit")));

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
