#include "collector/bpf/fault_budget.h"

#include <glib.h>

#include "base/clock.h"

bool fault_budget_is_spent(FaultBudget *budget, uint64_t faults, uint64_t now_ns)
{
    double leaked = (double)(now_ns - budget->time_ns) * EXACT_FAULTS_PER_S / NS_PER_S;
    budget->time_ns = now_ns;
    budget->level = MIN(MAX(budget->level - leaked, 0) + (double)faults, EXACT_FAULTS_AT_ONCE);
    budget->is_spent = budget->is_spent ? 2 * budget->level > EXACT_FAULTS_AT_ONCE
                                        : budget->level >= EXACT_FAULTS_AT_ONCE;
    return budget->is_spent;
}
