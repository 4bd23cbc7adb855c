#include "collector/agent/system.h"

#include <errno.h>
#include <stdatomic.h>
#include <time.h>

#include "base/clock.h"
#include "collector/agent/proc_lines.h"

/* For each call, how many of the process's filters might object to it. */
static _Atomic uint16_t objections[SYSTEM_CALL_LIMIT];
static _Atomic bool has_refused;
static _Atomic uint64_t coarse_since_ns;
static uint64_t clock_offset_ns; /* modulo 2^64 */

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

static uint64_t next_number(const char **text)
{
    while (**text == ' ')
        ++*text;
    bool is_negative = **text == '-';
    *text += is_negative;
    uint64_t number = parse_number(text, 10);
    return is_negative ? -number : number;
}

/* The line is "monotonic SECONDS NANOSECONDS". */
static void take_clock_offset(const char *line, void *context __attribute__((unused)))
{
    if (*line != 'm')
        return;
    line += sizeof "monotonic" - 1;
    uint64_t seconds = next_number(&line);
    clock_offset_ns = seconds * NS_PER_S + next_number(&line);
}

void system_find_clock_offset(void)
{
    proc_lines_read("/proc/self/timens_offsets", take_clock_offset, NULL);
}

static uint64_t fine_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC) - clock_offset_ns;
}

static uint64_t coarse_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC_COARSE) - clock_offset_ns;
}

void system_use_coarse_clock(bool may_read_fine_clock)
{
    if (!coarse_since_ns)
        coarse_since_ns = may_read_fine_clock ? fine_now_ns() : coarse_now_ns();
}

uint64_t system_now_ns(void)
{
    uint64_t since_ns = atomic_load_explicit(&coarse_since_ns, memory_order_relaxed);
    if (LIKELY(!since_ns))
        return fine_now_ns();
    uint64_t now_ns = coarse_now_ns();
    return now_ns > since_ns ? now_ns : since_ns;
}
