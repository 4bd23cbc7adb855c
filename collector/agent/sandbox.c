/* A filter is seen as the program installs it, and is run for every system call. It outlasts an
 * exec, after which it cannot be read, so the answers are kept in the environment. */
#include "collector/agent/sandbox.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "collector/agent/agent.h"
#include "collector/agent/exec_hooks.h"
#include "collector/agent/memory_locks.h"
#include "collector/agent/proc_lines.h"
#include "collector/agent/real.h"
#include "collector/agent/seccomp_filter.h"

#define PATIENCE_NS NS_PER_S
#define CALLS_PER_DIGIT 4

_Static_assert(AGENT_SECCOMP_CALL_DIGITS *CALLS_PER_DIGIT == SYSTEM_CALL_LIMIT, "a bit a call");

static uint64_t filter_count;

/* The value of the variable, or NULL where it is missing or malformed. */
static char *find_record(void)
{
    char *record = getenv(AGENT_SECCOMP_VARIABLE);
    return record && strlen(record) == AGENT_SECCOMP_COUNT_DIGITS + AGENT_SECCOMP_CALL_DIGITS
               ? record
               : NULL;
}

static unsigned read_digit(const char *digit)
{
    const char *text = (char[]){*digit, '\0'};
    return (unsigned)parse_number(&text, 16);
}

/* In place, since setenv allocates, and would not reach a copy of the list of variables. */
static void write_record(void)
{
    static const char digits[] = "0123456789abcdef";
    char *record = find_record();
    if (!record)
        return;
    for (int i = AGENT_SECCOMP_COUNT_DIGITS - 1; i >= 0; i--)
        *record++ = digits[filter_count >> 4 * i & 0xf];
    for (long first = 0; first < SYSTEM_CALL_LIMIT; first += CALLS_PER_DIGIT) {
        unsigned refused = 0;
        for (int i = 0; i < CALLS_PER_DIGIT; i++)
            refused |= !system_allows(first + i) << i;
        *record++ = digits[refused];
    }
}

static void take_status_line(const char *line, void *count)
{
    agent_count_filters(line, count);
}

void sandbox_start(void)
{
    uint64_t present = 0;
    proc_lines_read("/proc/self/status", take_status_line, &present);
    const char *record = find_record();
    for (int i = 0; record && i < AGENT_SECCOMP_COUNT_DIGITS; i++)
        filter_count = filter_count << 4 | read_digit(record++);
    for (long number = 0; number < SYSTEM_CALL_LIMIT; number++)
        if (present > filter_count ||
            (record &&
             read_digit(record + number / CALLS_PER_DIGIT) >> number % CALLS_PER_DIGIT & 1))
            system_object(number, 1);
    if (!system_allows(SYS_clock_gettime))
        system_use_coarse_clock(false);
}

/* A bad pointer is the kernel's to refuse. */
static bool is_readable(const struct sock_fprog *filter)
{
    if (!unwind_is_readable((uintptr_t)filter) || !unwind_is_readable((uintptr_t)&filter->filter) ||
        !filter->len)
        return false;
    const struct sock_filter *last = filter->filter + filter->len - 1;
    for (const struct sock_filter *step = filter->filter; step < last;
         step += AGENT_PAGE_BYTES / sizeof *step)
        if (!unwind_is_readable((uintptr_t)step))
            return false;
    return unwind_is_readable((uintptr_t)last);
}

/* A filter for one thread counts for all. Strict mode has none, and forbids all. */
static void object(const struct sock_fprog *filter, int change)
{
    for (unsigned number = 0; number < SYSTEM_CALL_LIMIT; number++)
        if (!filter || !seccomp_filter_allows(filter, number))
            system_object(number, change);
}

/* The filter may apply to other threads at once, so they stop their calls before it comes. */
static const struct sock_fprog *expect_filter(const struct sock_fprog *filter)
{
    if (filter && !is_readable(filter))
        filter = NULL;
    object(filter, 1);
    /* The fine clock may take a system call, or the cycle counter, which strict mode turns off. */
    if (!system_allows(SYS_clock_gettime))
        system_use_coarse_clock(true);
    for (uint64_t until_ns = system_now_ns() + PATIENCE_NS;
         system_calls_under_way && system_now_ns() < until_ns;)
        continue;
    return filter;
}

static void settle_filter(const struct sock_fprog *filter, long result)
{
    if (result < 0) {
        object(filter, -1);
        return;
    }
    filter_count++;
    write_record();
    exec_hooks_heed_filters();
}

static long pass_on(bool is_prctl, long number, Word a, Word b, Word c, Word d, Word e)
{
    return is_prctl ? real.prctl((int)a, b, c, d, e) : real.syscall(number, a, b, c, d, e);
}

static __attribute__((noinline)) long confine(bool is_prctl, long number, Word a, Word b, Word c,
                                              Word d, Word e)
{
    agent_start();
    bool by_prctl = number == SYS_prctl;
    if (by_prctl && (int)a == PR_SET_TSC && b == PR_TSC_SIGSEGV)
        system_use_coarse_clock(true);
    bool is_strict =
        by_prctl ? b == SECCOMP_MODE_STRICT : (unsigned)a == SECCOMP_SET_MODE_STRICT && !b;
    bool is_filter = by_prctl ? b == SECCOMP_MODE_FILTER : (unsigned)a == SECCOMP_SET_MODE_FILTER;
    /* Libraries pass flags or a null filter on purpose, to learn what the kernel can do. */
    if ((by_prctl && (int)a != PR_SET_SECCOMP) || !(is_strict || (is_filter && c)))
        return pass_on(is_prctl, number, a, b, c, d, e);
    const struct sock_fprog *filter = expect_filter(is_strict ? NULL : (const void *)c);
    long result = pass_on(is_prctl, number, a, b, c, d, e);
    settle_filter(filter, result);
    return result;
}

/* Callers pass fewer arguments than these take, which is harmless as long as they are only read. */
static void take_arguments(va_list list, Word *arguments, size_t count)
{
    for (size_t i = 0; i < count; i++)
        arguments[i] = va_arg(list, Word);
}

/* The C library's headers give the parameters reserved names. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORT int prctl(int option, ...)
{
    Word a[4];
    va_list list;
    va_start(list, option);
    take_arguments(list, a, COUNT_OF(a));
    va_end(list);
    if (option == PR_SET_SECCOMP || option == PR_SET_TSC)
        return (int)confine(true, SYS_prctl, (Word)option, a[0], a[1], a[2], a[3]);
    return real.prctl(option, a[0], a[1], a[2], a[3]);
}

EXPORT long syscall(long number, ...)
{
    Word a[6];
    va_list list;
    va_start(list, number);
    take_arguments(list, a, COUNT_OF(a));
    va_end(list);
    if (number == SYS_seccomp || number == SYS_prctl)
        return confine(false, number, a[0], a[1], a[2], a[3], a[4]);
    if (number == SYS_mlockall)
        return memory_locks_lock_all((int)a[0]);
    /* A stand-in would drop the seventh argument. */
    if (UNLIKELY(!real_were_sought))
        real_find();
    return real.syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
