/* What the agent needs of the instruction set, apart from unwinding. */
#pragma once

#include <emmintrin.h>
#include <linux/audit.h>
#include <stdint.h>

#define SYSTEM_CALL_ARCHITECTURE AUDIT_ARCH_X86_64
#define SYSTEM_CALL_LIMIT 336 /* the agent makes none with a higher number */

static inline long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

static inline uintptr_t thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* These work on eight cells of a shadow at once. A mask has two bits for each cell. */
#define ALL_EIGHT_CELLS 0xffffU

static inline unsigned eight_cells_equal(const uint16_t *cells, uint16_t value)
{
    __m128i same =
        _mm_cmpeq_epi16(_mm_loadu_si128((const __m128i *)cells), _mm_set1_epi16((short)value));
    return (unsigned)_mm_movemask_epi8(same);
}

static inline void eight_cells_fill(uint16_t *cells, uint16_t value)
{
    _mm_storeu_si128((__m128i *)cells, _mm_set1_epi16((short)value));
}
