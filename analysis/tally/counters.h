/* What is counted for a site, a line or a thread. docs/counters.md explains each counter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analysis/replay/sink.h"

typedef enum {
    COUNTER_SAMPLES, /* with a data address */
    COUNTER_LOADS,
    COUNTER_STORES,
    COUNTER_COST,
    COUNTER_REMOTE_COST,
    COUNTER_UNPLACED_COST,
    COUNTER_COST_SQUARES,
    COUNTER_LOCAL, /* COUNTER_LOCAL + a Place */
    COUNTER_REMOTE,
    COUNTER_HBM_LOCAL,
    COUNTER_HBM_REMOTE,
    COUNTER_EXPANDER,
    COUNTER_UNPLACED,
    COUNTER_REMOTE_SAME_SOCKET,
    COUNTER_PLACE_INFERRED,
    COUNTER_UNPINNED_THREAD,
    COUNTER_UNPINNED_PAGE,
    COUNTER_UNPINNED_BOTH,
    COUNTER_SOCKET_BOUND,
    COUNTER_HISTORY_UNKNOWN,
    COUNTER_FIRST_TOUCH_BYTES,
    COUNTER_UNPINNED_FIRST_TOUCH_BYTES,
    COUNTER_LEVEL_UNKNOWN, /* COUNTER_LEVEL_UNKNOWN + a Level */
    COUNTER_LEVEL_L1,
    COUNTER_LEVEL_FILL_BUFFER,
    COUNTER_LEVEL_L2,
    COUNTER_LEVEL_L3,
    COUNTER_LEVEL_MEMORY,
    COUNTER_LEVEL_OTHER_CACHE,
    COUNTER_HITM,
    COUNTER_TLB_MISSES,
    COUNTER_STORE_WEIGHT, /* the hardware's stores, which `cost` leaves out */
    COUNTER_REMOTE_STORE_WEIGHT,
    COUNTER_LATENCY_SAMPLES,
    COUNTER_LATENCY_CYCLES,
    COUNTER_MEMORY_COST, /* these three sum to COUNTER_COST */
    COUNTER_CACHED_COST,
    COUNTER_WAITING_COST,
    COUNTER_UNPLACED_MEMORY_COST,
    COUNTER_MEMORY_COST_SQUARES,
    COUNTER_PERIOD, /* these three as in Weight */
    COUNTER_STORE_PERIOD,
    COUNTER_TRAFFIC,
    COUNTER_LATENCY_PERIOD,
    COUNTER_COUNT
} Counter;

typedef enum {
    UNIT_SAMPLES,
    UNIT_COST,
    UNIT_BYTES,
    UNIT_EVENTS,
    UNIT_CYCLES,
    UNIT_INTERNAL, /* feeds a derived figure, and is not shown */
} CounterUnit;

typedef struct {
    const char *name; /* in JSON and CSV */
    const char *label;
    const char *meaning;
    CounterUnit unit;
    bool hardware_only;
} CounterInfo;

extern const CounterInfo counter_info[COUNTER_COUNT];

#define LATENCY_BUCKETS 112

/* Start from {0}. Doubles are exact up to 2^53, and no period or latency overflows them. */
typedef struct {
    double value[COUNTER_COUNT];
    uint32_t least_latency;
    uint32_t greatest_latency;
    double latencies[LATENCY_BUCKETS]; /* sums of periods */
} Counters;

/* A share from 0 to 1, with its 95% interval. */
typedef struct {
    double value;
    double low;
    double high;
    double effective_samples; /* fewer than were taken, where their costs differ */
} Share;

/* Below this many effective samples, a share says too little to act on. */
#define ENOUGH_SAMPLES 30

void counters_add(Counters *sum, const Counters *part);
void counters_add_touch(Counters *counters, const FirstTouch *touch);

/* For a sample with a data address. */
void counters_add_access(Counters *counters, const Access *access);

/* The same two, for sums that keep no histogram of latencies. */
void counter_values_add_touch(double value[COUNTER_COUNT], const FirstTouch *touch);
void counter_values_add_access(double value[COUNTER_COUNT], const Access *access);

/* Fetches what counters_add_access() will change. */
void counters_prefetch(const Counters *counters, const Access *access);

Weight counters_weight(const Counters *counters);

/* In cycles, weighted by period, and 0 where no sample has a latency. A quantile is within 7% of
 * the true one. */
double counters_latency_mean(const Counters *counters);
double counters_latency_quantile(const Counters *counters, double fraction);

/* remote_cost over cost. */
Share counters_remote_share(const Counters *counters);

/* remote_cost over memory_cost: the share of the traffic to memory that leaves the node. */
Share counters_remote_memory_share(const Counters *counters);

/* The cost of `part` over that of `whole`, which includes it. */
Share counters_cost_share(const Counters *part, const Counters *whole);

/* Wilson's interval. */
Share share_of(double part, double whole, double samples);
