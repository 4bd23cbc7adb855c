#include "collector/agent/system.h"

#include <errno.h>
#include <stdatomic.h>
#include <time.h>

#include "base/clock.h"

/* For each call, how many of the process's filters might object to it. */
static _Atomic uint16_t objections[SYSTEM_CALL_LIMIT];
static _Atomic bool has_refused;
static _Atomic uint64_t coarse_since_ns;

_Atomic uint32_t system_calls_under_way;

long system_call_if_allowed(long number, long a, long b, long c, long d, long e, long f)
{
    long result = -EPERM;
    system_calls_under_way++;
    if (number < SYSTEM_CALL_LIMIT && !objections[number])
        result = system_call(number, a, b, c, d, e, f);
    else
        has_refused = true;
    system_calls_under_way--;
    return result;
}

bool system_allows(long number)
{
    return !objections[number];
}

bool system_has_refused(void)
{
    return has_refused;
}

void system_object(long number, int change)
{
    objections[number] += change;
}

static uint64_t coarse_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

void system_use_coarse_clock(bool may_read_fine_clock)
{
    if (!coarse_since_ns)
        coarse_since_ns = may_read_fine_clock ? clock_now_ns() : coarse_now_ns();
}

uint64_t system_now_ns(void)
{
    uint64_t since_ns = atomic_load_explicit(&coarse_since_ns, memory_order_relaxed);
    if (LIKELY(!since_ns))
        return clock_now_ns();
    uint64_t now_ns = coarse_now_ns();
    return now_ns > since_ns ? now_ns : since_ns;
}
