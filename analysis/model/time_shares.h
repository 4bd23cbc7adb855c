/* Where the target's CPU time went, and what therefore limits the run. */
#pragma once

#include "analysis/tally/time_sums.h"

typedef enum {
    BOUND_UNKNOWN,
    BOUND_MEMORY,
    BOUND_COMPUTE, /* cache hits included */
    BOUND_WAITING,
    BOUND_PAGE_FAULTS,
} Bound;

typedef struct {
    /* Those that are known sum to 1, and the others are NAN. Where TIME_CACHE is unknown,
     * TIME_MEMORY includes it. Where the kernel's time is unknown, the rest are shares of the time
     * outside the kernel. */
    double share[TIME_USE_COUNT];
    double cpu_ns;      /* what the shares are of, summed over all threads; 0 for unknown */
    double page_faults; /* their number, or NAN */
    Bound bound;
} TimeShares;

/* `tells_cache` says whether cached data could be told from memory traffic. */
TimeShares time_shares_of(const TimeSums *sums, bool tells_cache);

/* Whether a timer's samples stand for clearly less time than the kernel charged to the target's own
 * code. The opposite says nothing: a process's last moments are never read. */
bool samples_fall_short(double sampled_ns, double user_ns, double kernel_ns);

/* As in JSON: "page_faults" and "page-faults". */
const char *time_use_name(TimeUse use);
const char *bound_name(Bound bound);
