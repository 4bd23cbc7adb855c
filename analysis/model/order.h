/* Parts of comparisons for qsort(). */
#pragma once

#include "analysis/tally/counters.h"

static inline int falling(double a, double b)
{
    return (a < b) - (a > b);
}

static inline int either(int first, int second)
{
    return first ? first : second;
}

/* For two of Weight, or of BriefWeight. */
#define BY_WEIGHT(a, b) either(falling((a)->cost, (b)->cost), falling((a)->samples, (b)->samples))

#define ORDER(name, Type, comparison)                    \
    static int name(const void *left, const void *right) \
    {                                                    \
        const Type *a = left;                            \
        const Type *b = right;                           \
        return comparison;                               \
    }
