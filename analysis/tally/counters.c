#include "analysis/tally/counters.h"

#include <glib.h>
#include <math.h>

#include "base/pool.h"

const CounterInfo counter_info[COUNTER_COUNT] = {
    [COUNTER_SAMPLES] = {"samples", "Samples", "Samples with a data address"},
    [COUNTER_LOADS] = {"loads", "Loads", "Samples that read"},
    [COUNTER_STORES] = {"stores", "Stores", "Samples that wrote, or read and wrote"},
    [COUNTER_COST] = {"cost", "Cost", "What the samples stand for, in the cost unit", UNIT_COST},
    [COUNTER_REMOTE_COST] = {"remote_cost", "Remote cost",
                             "Cost spent off the thread's node, cache hits left out", UNIT_COST},
    [COUNTER_UNPLACED_COST] = {"unplaced_cost", "Unplaced cost",
                               "Cost of samples whose place is unknown", UNIT_COST},
    [COUNTER_COST_SQUARES] = {"cost_squares", "Cost squares", "Sum of each sample's cost squared",
                              UNIT_INTERNAL},
    [COUNTER_LOCAL] = {"local", "Local", "The page is in the DRAM of the CPU's node"},
    [COUNTER_REMOTE] = {"remote", "Remote", "The page is in the DRAM of another node"},
    [COUNTER_HBM_LOCAL] = {"hbm_local", "Local HBM",
                           "The page is in HBM or MCDRAM next to the CPU"},
    [COUNTER_HBM_REMOTE] = {"hbm_remote", "Remote HBM",
                            "The page is in HBM or MCDRAM next to other CPUs"},
    [COUNTER_EXPANDER] = {"expander", "Expander",
                          "The page is in other memory without CPUs: CXL, PMEM or a GPU"},
    [COUNTER_UNPLACED] = {"unplaced", "Unplaced", "The node of the page or the CPU is unknown"},
    [COUNTER_REMOTE_SAME_SOCKET] = {"remote_same_socket", "Remote, same socket",
                                    "The part of remote that stays on the CPU's socket"},
    [COUNTER_PLACE_INFERRED] = {"place_inferred", "Place inferred",
                                "The node is that of the first touch or the snapshot"},
    [COUNTER_UNPINNED_THREAD] = {"unpinned_thread", "Unpinned thread",
                                 "The thread may leave its node; the page is not unpinned"},
    [COUNTER_UNPINNED_PAGE] = {"unpinned_page", "Unpinned page",
                               "An unpinned thread placed the page; this thread is not unpinned"},
    [COUNTER_UNPINNED_BOTH] = {"unpinned_both", "Both unpinned",
                               "Both the thread and the page are unpinned"},
    [COUNTER_SOCKET_BOUND] = {"socket_bound", "Socket-bound",
                              "The thread is unpinned, but bound to one socket of several nodes"},
    [COUNTER_HISTORY_UNKNOWN] = {"history_unknown", "History unknown",
                                 "The page's first touch was not seen"},
    [COUNTER_FIRST_TOUCH_BYTES] = {"first_touch_bytes", "First touched",
                                   "Bytes of pages that came into being", UNIT_BYTES},
    [COUNTER_UNPINNED_FIRST_TOUCH_BYTES] = {"unpinned_first_touch_bytes", "First touched, unpinned",
                                            "Those that an unpinned thread placed with no policy",
                                            UNIT_BYTES},
    [COUNTER_LEVEL_UNKNOWN] = {"level_unknown", "Level unknown", "The hardware named no level",
                               UNIT_SAMPLES, true},
    [COUNTER_LEVEL_L1] = {"level_l1", "L1", "Served by the L1 cache", UNIT_SAMPLES, true},
    [COUNTER_LEVEL_FILL_BUFFER] = {"level_fill_buffer", "Fill buffer",
                                   "The line was on its way, perhaps prefetched from memory",
                                   UNIT_SAMPLES, true},
    [COUNTER_LEVEL_L2] = {"level_l2", "L2", "Served by the L2 cache", UNIT_SAMPLES, true},
    [COUNTER_LEVEL_L3] = {"level_l3", "L3", "Served by the L3 cache", UNIT_SAMPLES, true},
    [COUNTER_LEVEL_MEMORY] = {"level_memory", "Memory", "Served by memory", UNIT_SAMPLES, true},
    [COUNTER_LEVEL_OTHER_CACHE] = {"level_other_cache", "Other cache",
                                   "Served by another core's cache", UNIT_SAMPLES, true},
    [COUNTER_HITM] = {"hitm", "HITM", "Another core held the line modified", UNIT_SAMPLES, true},
    [COUNTER_TLB_MISSES] = {"tlb_misses", "TLB misses", "The access missed the TLB", UNIT_SAMPLES,
                            true},
    [COUNTER_STORE_WEIGHT] = {"store_weight", "Store weight",
                              "Stores that have no cost, times their period", UNIT_EVENTS, true},
    [COUNTER_REMOTE_STORE_WEIGHT] = {"remote_store_weight", "Remote store weight",
                                     "The part of it off the thread's node, cache hits left out",
                                     UNIT_EVENTS, true},
    [COUNTER_LATENCY_SAMPLES] = {"latency_samples", "Samples with latency",
                                 "Samples that have a latency", UNIT_SAMPLES, true},
    [COUNTER_LATENCY_CYCLES] = {"latency_cycles", "Latency",
                                "Sum of those latencies times their periods", UNIT_INTERNAL, true},
    [COUNTER_MEMORY_COST] = {"memory_cost", "Memory cost",
                             "Cost of data that came from memory, or from another node's cache",
                             UNIT_COST},
    [COUNTER_CACHED_COST] = {"cached_cost", "Cached cost",
                             "Cost of data that was in a cache of the thread's node", UNIT_COST},
    [COUNTER_WAITING_COST] = {"waiting_cost", "Waiting cost",
                              "Cost of spinning on a barrier, a lock or a message", UNIT_COST},
    [COUNTER_UNPLACED_MEMORY_COST] = {"unplaced_memory_cost", "Unplaced memory cost",
                                      "Memory cost that may be local or remote", UNIT_COST},
    [COUNTER_MEMORY_COST_SQUARES] = {"memory_cost_squares", "Memory cost squares",
                                     "Sum of each sample's memory cost squared", UNIT_INTERNAL},
    [COUNTER_PERIOD] = {"period", "Period", "Sum of the samples' periods", UNIT_INTERNAL},
    [COUNTER_STORE_PERIOD] = {"store_period", "Store period", "The part of it that stored",
                              UNIT_INTERNAL},
    [COUNTER_TRAFFIC] = {"traffic", "Traffic", "The part of it that the node matrix shows",
                         UNIT_INTERNAL},
    [COUNTER_LATENCY_PERIOD] = {"latency_period", "Latency period",
                                "The part of it that has a latency", UNIT_INTERNAL, true},
};

/* One bucket a cycle up to 16, then eight for each doubling. */
static unsigned bucket_of(uint32_t cycles)
{
    if (cycles < 16)
        return cycles;
    unsigned shift = 28 - (unsigned)__builtin_clz(cycles);
    return MIN(shift * 8 + (cycles >> shift), LATENCY_BUCKETS - 1);
}

static double bucket_middle(unsigned bucket)
{
    if (bucket < 16)
        return bucket;
    unsigned shift = bucket / 8 - 1;
    return ((bucket % 8 + 8) << shift) + ((1U << shift) - 1) / 2.0;
}

static void widen_latencies(Counters *counters, uint32_t least, uint32_t greatest)
{
    if (counters->greatest_latency == 0 || least < counters->least_latency)
        counters->least_latency = least;
    counters->greatest_latency = MAX(counters->greatest_latency, greatest);
}

static void add_to_histogram(Counters *counters, uint32_t cycles, double period)
{
    widen_latencies(counters, cycles, cycles);
    counters->latencies[bucket_of(cycles)] += period;
}

static void add_latency_values(double *value, uint32_t cycles, double period)
{
    value[COUNTER_LATENCY_SAMPLES]++;
    value[COUNTER_LATENCY_CYCLES] += cycles * period;
    value[COUNTER_LATENCY_PERIOD] += period;
}

void counters_add(Counters *sum, const Counters *part)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        sum->value[i] += part->value[i];
    if (part->greatest_latency == 0)
        return;
    widen_latencies(sum, part->least_latency, part->greatest_latency);
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        sum->latencies[i] += part->latencies[i];
}

static void add_flags(double *value, unsigned flags)
{
    bool thread = flags & ACCESS_UNPINNED_THREAD;
    bool page = flags & ACCESS_UNPINNED_PAGE;
    if (thread || page)
        value[!page ? COUNTER_UNPINNED_THREAD
                    : (thread ? COUNTER_UNPINNED_BOTH : COUNTER_UNPINNED_PAGE)]++;
    if (flags & ACCESS_SAME_SOCKET)
        value[COUNTER_REMOTE_SAME_SOCKET]++;
    if (flags & ACCESS_PLACE_INFERRED)
        value[COUNTER_PLACE_INFERRED]++;
    if (flags & ACCESS_SOCKET_BOUND)
        value[COUNTER_SOCKET_BOUND]++;
    if (flags & ACCESS_HISTORY_UNKNOWN)
        value[COUNTER_HISTORY_UNKNOWN]++;
    if (flags & ACCESS_HITM)
        value[COUNTER_HITM]++;
    if (flags & ACCESS_TLB_MISS)
        value[COUNTER_TLB_MISSES]++;
}

void counters_prefetch(const Counters *counters, const Access *access)
{
    prefetch_bytes(counters, offsetof(Counters, latencies));
    if (access->latency_cycles > 0)
        prefetch(&counters->latencies[bucket_of(access->latency_cycles)]);
}

void counter_values_add_access(double value[COUNTER_COUNT], const Access *access)
{
    const Weight *weight = &access->weight;
    value[COUNTER_SAMPLES]++;
    value[COUNTER_LOADS] += 1 - weight->stores;
    value[COUNTER_STORES] += weight->stores;
    value[COUNTER_COST] += weight->cost;
    value[COUNTER_REMOTE_COST] += weight->remote_cost;
    value[COUNTER_COST_SQUARES] += weight->cost * weight->cost;
    value[COUNTER_MEMORY_COST] += weight->memory_cost;
    value[COUNTER_CACHED_COST] += weight_cached_cost(weight);
    value[COUNTER_WAITING_COST] += weight->waiting_cost;
    value[COUNTER_UNPLACED_MEMORY_COST] += weight->unplaced_memory_cost;
    value[COUNTER_MEMORY_COST_SQUARES] += weight->memory_cost * weight->memory_cost;
    value[COUNTER_PERIOD] += weight->period;
    value[COUNTER_STORE_PERIOD] += weight->store_period;
    value[COUNTER_TRAFFIC] += weight->traffic;
    value[COUNTER_LOCAL + access->place]++;
    value[COUNTER_LEVEL_UNKNOWN + access->level]++;
    if (access->place == PLACE_UNPLACED)
        value[COUNTER_UNPLACED_COST] += weight->cost;
    if (access->flags & ~ACCESS_OFF_NODE)
        add_flags(value, access->flags);
    if (access->store_weight > 0) {
        value[COUNTER_STORE_WEIGHT] += access->store_weight;
        if (access->flags & ACCESS_OFF_NODE)
            value[COUNTER_REMOTE_STORE_WEIGHT] += access->store_weight;
    }
    if (access->latency_cycles > 0)
        add_latency_values(value, access->latency_cycles, weight->period);
}

void counters_add_access(Counters *counters, const Access *access)
{
    counter_values_add_access(counters->value, access);
    if (access->latency_cycles > 0)
        add_to_histogram(counters, access->latency_cycles, access->weight.period);
}

void counter_values_add_touch(double value[COUNTER_COUNT], const FirstTouch *touch)
{
    value[COUNTER_FIRST_TOUCH_BYTES] += touch->bytes;
    if (touch->unpinned)
        value[COUNTER_UNPINNED_FIRST_TOUCH_BYTES] += touch->bytes;
}

void counters_add_touch(Counters *counters, const FirstTouch *touch)
{
    counter_values_add_touch(counters->value, touch);
}

Weight counters_weight(const Counters *counters)
{
    const double *value = counters->value;
    return (Weight){
        .samples = value[COUNTER_SAMPLES],
        .stores = value[COUNTER_STORES],
        .remote_samples =
            value[COUNTER_REMOTE] + value[COUNTER_HBM_REMOTE] + value[COUNTER_EXPANDER],
        .cost = value[COUNTER_COST],
        .remote_cost = value[COUNTER_REMOTE_COST],
        .memory_cost = value[COUNTER_MEMORY_COST],
        .waiting_cost = value[COUNTER_WAITING_COST],
        .unplaced_memory_cost = value[COUNTER_UNPLACED_MEMORY_COST],
        .period = value[COUNTER_PERIOD],
        .store_period = value[COUNTER_STORE_PERIOD],
        .traffic = value[COUNTER_TRAFFIC],
    };
}

double counters_latency_mean(const Counters *counters)
{
    double period = counters->value[COUNTER_LATENCY_PERIOD];
    return period > 0 ? counters->value[COUNTER_LATENCY_CYCLES] / period : 0;
}

double counters_latency_quantile(const Counters *counters, double fraction)
{
    double wanted = MAX(ceil(fraction * counters->value[COUNTER_LATENCY_PERIOD]), 1);
    double seen = 0;
    for (unsigned i = 0; i < LATENCY_BUCKETS - 1; i++) {
        seen += counters->latencies[i];
        if (seen >= wanted)
            return CLAMP(round(bucket_middle(i)), counters->least_latency,
                         counters->greatest_latency);
    }
    return counters->greatest_latency;
}

Share share_of(double part, double whole, double samples)
{
    if (whole <= 0 || samples <= 0)
        return (Share){.high = 1};
    const double z = 1.959964;
    double share = CLAMP(part / whole, 0, 1);
    double pull = z * z / samples;
    double middle = (share + pull / 2) / (1 + pull);
    double reach = z * sqrt((share * (1 - share) + pull / 4) / samples) / (1 + pull);
    return (Share){share, CLAMP(middle - reach, 0, share), CLAMP(middle + reach, share, 1),
                   samples};
}

/* Kish's formula. Rounding keeps 30 equal samples from counting as 29.999. */
static double kish(double sum, double squares)
{
    return squares > 0 ? round(sum * sum / squares) : 0;
}

static double effective_samples(const Counters *counters)
{
    return kish(counters->value[COUNTER_COST], counters->value[COUNTER_COST_SQUARES]);
}

Share counters_remote_share(const Counters *counters)
{
    return share_of(counters->value[COUNTER_REMOTE_COST], counters->value[COUNTER_COST],
                    effective_samples(counters));
}

Share counters_remote_memory_share(const Counters *counters)
{
    const double *value = counters->value;
    return share_of(value[COUNTER_REMOTE_COST], value[COUNTER_MEMORY_COST],
                    kish(value[COUNTER_MEMORY_COST], value[COUNTER_MEMORY_COST_SQUARES]));
}

Share counters_cost_share(const Counters *part, const Counters *whole)
{
    return share_of(part->value[COUNTER_COST], whole->value[COUNTER_COST],
                    effective_samples(whole));
}
