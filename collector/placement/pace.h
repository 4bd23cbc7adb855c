/* How often a periodic reading is done: less often as its subject ages, and never so often that it
 * takes more than its share of time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

typedef struct {
    uint64_t shortest_ns;
    uint64_t longest_ns;
    unsigned rest_per_work;
    /* A short run needs readings too, so even a costly one recurs as its subject's age doubles. */
    bool is_needed_early;
} Pace;

/* Call it after a reading that began when clock_thread_cpu_ns() was `began_cpu_ns`. */
static inline uint64_t pace_next_ns(const Pace *pace, uint64_t start_ns, uint64_t now_ns,
                                    uint64_t began_cpu_ns)
{
    uint64_t age_ns = now_ns - MIN(now_ns, start_ns);
    uint64_t by_age_ns = CLAMP(age_ns / 8, pace->shortest_ns, pace->longest_ns);
    uint64_t by_cost_ns = (clock_thread_cpu_ns() - began_cpu_ns) * pace->rest_per_work;
    if (pace->is_needed_early)
        by_cost_ns = MIN(by_cost_ns, age_ns);
    return now_ns + MAX(by_age_ns, by_cost_ns);
}
