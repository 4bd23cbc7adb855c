/* Decides when events come too fast for each to pay for an exact hook. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A leaky bucket. Start from its first two fields. */
typedef struct {
    uint32_t per_s;
    uint32_t at_once;

    double level;
    uint64_t time_ns;
    bool is_spent;
} RateBudget;

/* Takes the events since the last call. The budget is spent from when the bucket overflows until
 * half of it has leaked away. */
bool rate_budget_is_spent(RateBudget *budget, uint64_t events, uint64_t now_ns);
