/* Decides when page faults come too fast for each first touch to be confirmed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    EXACT_FAULTS_PER_S = 4000, /* at about a microsecond each, 0.4% of one CPU */
    EXACT_FAULTS_AT_ONCE = 1 << 16,
};

/* A leaky bucket. Start from {0}. */
typedef struct {
    double level;
    uint64_t time_ns;
    bool is_spent;
} FaultBudget;

/* Takes the faults since the last call. The budget is spent from when the bucket overflows until
 * half of it has leaked away. */
bool fault_budget_is_spent(FaultBudget *budget, uint64_t faults, uint64_t now_ns);
