#include "collector/bpf/rate_budget.h"

#include <glib.h>

#include "base/clock.h"

bool rate_budget_is_spent(RateBudget *budget, uint64_t events, uint64_t now_ns)
{
    double leaked = (double)(now_ns - budget->time_ns) * budget->per_s / NS_PER_S;
    budget->time_ns = now_ns;
    budget->level = MIN(MAX(budget->level - leaked, 0) + (double)events, budget->at_once);
    budget->is_spent =
        budget->is_spent ? 2 * budget->level > budget->at_once : budget->level >= budget->at_once;
    return budget->is_spent;
}
