#include "analysis/model/time_shares.h"

#include <glib.h>
#include <math.h>

#include "analysis/tally/counters.h"

/* The kernel's clock ticks 100 to 1,000 times a second, so less than this says too little. */
#define LEAST_READ_NS 50e6
/* User time of this share or less can go to any use without misleading. */
#define NEGLIGIBLE_SHARE 0.05

static Bound largest_use(const double *share)
{
    const double parts[] = {
        [BOUND_UNKNOWN] = share[TIME_OTHER_KERNEL],
        [BOUND_MEMORY] = share[TIME_MEMORY],
        [BOUND_COMPUTE] = share[TIME_COMPUTE] + share[TIME_CACHE],
        [BOUND_WAITING] = share[TIME_WAITING],
        [BOUND_PAGE_FAULTS] = share[TIME_PAGE_FAULTS],
    };
    Bound largest = BOUND_UNKNOWN;
    for (Bound bound = 0; bound < G_N_ELEMENTS(parts); bound++) {
        if (parts[bound] > parts[largest])
            largest = bound;
    }
    return largest;
}

/* The kernel's readings divide the time between user and kernel, and the samples divide the user's
 * part. Lost samples, and the moments after the last reading, then bias neither. */
TimeShares time_shares_of(const TimeSums *sums, bool tells_cache)
{
    const CpuTime *read = &sums->read;
    double sampled_ns = 0;
    for (TimeUse use = 0; use < TIME_USE_COUNT; use++)
        sampled_ns += sums->sampled_ns[use];
    double kernel_ns = read->page_fault_ns + read->other_kernel_ns;
    double read_ns = read->user_ns + kernel_ns;
    bool knows_kernel = read_ns >= LEAST_READ_NS && read_ns >= sampled_ns / 2;
    double user_share = knows_kernel ? read->user_ns / read_ns : 1;

    TimeShares time = {.page_faults = knows_kernel ? read->page_faults : NAN};
    for (TimeUse use = 0; use < TIME_USE_COUNT; use++)
        time.share[use] = sampled_ns > 0 ? user_share * sums->sampled_ns[use] / sampled_ns : NAN;
    /* A program that hardly leaves the kernel may have no sample, and its shares are still known.
     */
    if (sampled_ns == 0 && user_share > NEGLIGIBLE_SHARE)
        return time;
    for (TimeUse use = 0; use < TIME_USE_COUNT && sampled_ns == 0; use++)
        time.share[use] = use == TIME_COMPUTE ? user_share : 0;
    time.cpu_ns = knows_kernel ? MAX(read->user_ns, sampled_ns) + kernel_ns : sampled_ns;
    if (knows_kernel) {
        time.share[TIME_PAGE_FAULTS] += read->page_fault_ns / read_ns;
        time.share[TIME_OTHER_KERNEL] = read->other_kernel_ns / read_ns;
    } else {
        /* The few samples just after a fault are no measure of the faults' time. */
        time.share[TIME_COMPUTE] += time.share[TIME_PAGE_FAULTS];
        time.share[TIME_PAGE_FAULTS] = 0;
    }
    if (tells_cache && (sums->samples >= ENOUGH_SAMPLES || user_share < 0.5))
        time.bound = largest_use(time.share);
    if (!knows_kernel)
        time.share[TIME_PAGE_FAULTS] = time.share[TIME_OTHER_KERNEL] = NAN;
    if (!tells_cache)
        time.share[TIME_CACHE] = NAN;
    return time;
}

/* The kernel divides time between user and kernel by where its ticks fall, so the more time there
 * is in the kernel, the less exact is the user's part. */
bool samples_fall_short(double sampled_ns, double user_ns, double kernel_ns)
{
    return user_ns - sampled_ns > 2 * LEAST_READ_NS + 0.2 * user_ns + 0.1 * kernel_ns;
}

const char *time_use_name(TimeUse use)
{
    static const char *const names[TIME_USE_COUNT] = {"memory",  "cache",       "compute",
                                                      "waiting", "page_faults", "other_kernel"};
    return names[use];
}

const char *bound_name(Bound bound)
{
    static const char *const names[] = {"unknown", "memory", "compute", "waiting", "page-faults"};
    return names[bound];
}
