/* Tells a change between two sets of counters from sampling noise. */
#pragma once

#include "analysis/tally/counters.h"

typedef enum {
    CHANGE_TOO_FEW_SAMPLES,
    CHANGE_NONE,
    CHANGE_BETTER,
    CHANGE_WORSE,
    CHANGE_ADDED, /* only the later profile has the site */
    CHANGE_REMOVED,
} Change;

/* Among `comparisons` of them, noise is called a change in at most one diff of twenty. */

/* Of the memory cost. */
Change change_of_remote_share(const Counters *before, const Counters *after, double comparisons);

/* Of the busiest node's share of the memory cost. */
Change change_of_load(const Counters *before, double share_before, const Counters *after,
                      double share_after, double comparisons);

Change change_of_cost(const Counters *before, const Counters *after, double comparisons);
Change change_of_memory_cost(const Counters *before, const Counters *after, double comparisons);

const char *change_name(Change change);
