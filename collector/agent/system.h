/* System calls that leave errno alone, are no cancellation points and pass by every hook. None is
 * made that a seccomp filter might punish. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "collector/agent/x86/machine.h"

#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* No hooked function takes more than six arguments, and all are integers or pointers, so one
 * signature passes them all on. */
typedef uintptr_t Word;
typedef void *(*AnyFunction)(Word a, Word b, Word c, Word d, Word e, Word f);

/* Takes up to six arguments of any scalar type, and returns minus errno for a failure: -EPERM for a
 * call that is not allowed. */
#define SYSTEM(...) SYSTEM_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_PADDED(number, a, b, c, d, e, f, ...) \
    system_call_if_allowed(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

long system_call_if_allowed(long number, long a, long b, long c, long d, long e, long f);
bool system_allows(long number);
bool system_has_refused(void);

/* Adds a filter to those that object to the call, or with -1 takes one back. */
void system_object(long number, int change);

/* Those that were allowed before, and have yet to return. */
extern HIDDEN _Atomic uint32_t system_calls_under_way;

/* A time namespace shifts the process's clock, but not that of the kernel's records. A fork or an
 * exec may enter one. */
void system_find_clock_offset(void);

/* The time of a record. The coarse clock is up to a tick of the kernel behind. */
uint64_t system_now_ns(void);
void system_use_coarse_clock(bool may_read_fine_clock);

static inline uint64_t round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * HASH_FACTOR;
    return hash ^ (hash >> 29);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count)
{
    const uint8_t *at = bytes;
    uint64_t word;
    hash = hash_add(hash, count);
    for (; count >= sizeof word; at += sizeof word, count -= sizeof word) {
        __builtin_memcpy(&word, at, sizeof word);
        hash = hash_add(hash, word);
    }
    for (word = 0; count; count--)
        word = word << 8 | *at++;
    return hash_add(hash, word);
}
