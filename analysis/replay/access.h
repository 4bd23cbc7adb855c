/* A sample after the replay has judged it: whose memory it is, where it lives and what it cost. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/records.h"

/* A block is divided into this many equal parts, to show who uses which stretch of it. */
#define SITE_PARTS 32
#define NO_PART UINT8_MAX

#define CACHE_LINE_BYTES 64

/* Where the page lives, seen from the CPU that took the sample. */
typedef enum {
    PLACE_LOCAL,
    PLACE_REMOTE,
    PLACE_HBM_LOCAL,
    PLACE_HBM_REMOTE,
    PLACE_EXPANDER,
    PLACE_UNPLACED,
    PLACE_COUNT
} Place;

typedef enum {
    COST_NS,     /* timer */
    COST_CYCLES, /* latency times period */
    COST_EVENTS, /* period, where the hardware gives no latency */
} CostUnit;

/* What CPU time is spent on. */
typedef enum {
    TIME_MEMORY,
    TIME_CACHE,
    TIME_COMPUTE,
    TIME_WAITING, /* spinning on a barrier, a lock or a message */
    TIME_PAGE_FAULTS,
    TIME_OTHER_KERNEL,
    TIME_USE_COUNT
} TimeUse;

/* What one sample weighs, or a sum of samples. A cell of a cross table keeps only this. */
typedef struct {
    double samples;
    double stores;
    double remote_samples; /* on remote, hbm_remote and expander pages */
    double cost;
    double remote_cost; /* a part of memory_cost */
    double memory_cost;
    double waiting_cost;
    double unplaced_memory_cost; /* a part of memory_cost that is not known to be remote */
    /* These three sum periods. The kernel keeps the rate of samples even by changing the period,
     * and thinning raises it, so counts of samples do not compare between phases. */
    double period;
    double store_period; /* a part of `period` */
    double traffic;      /* likewise: without the hardware's cache hits and the stores of PEBS */
} Weight;

/* The figures of a Weight that the largest cross tables keep. */
typedef struct {
    double samples;
    double stores;
    double cost;
    double remote_cost;
    double memory_cost;
    double waiting_cost;
    double unplaced_memory_cost;
} BriefWeight;

typedef enum {
    ACCESS_SAME_SOCKET = 1 << 0,
    ACCESS_PLACE_INFERRED = 1 << 1,
    ACCESS_UNPINNED_THREAD = 1 << 2,
    ACCESS_UNPINNED_PAGE = 1 << 3,
    ACCESS_SOCKET_BOUND = 1 << 4,
    ACCESS_HISTORY_UNKNOWN = 1 << 5,
    ACCESS_OFF_NODE = 1 << 6, /* its cost is remote cost */
    ACCESS_HITM = 1 << 7,
    ACCESS_TLB_MISS = 1 << 8,
    ACCESS_BASE_ONLY = 1 << 9,   /* the array is known, and the element is not */
    ACCESS_IN_AGENT = 1 << 10,   /* the thread ran numaprof's own code */
    ACCESS_CLOCK_ONLY = 1 << 11, /* of the timer beside a hardware sampler; it counts in no row */
} AccessFlag;

/* Where the data lies. */
typedef struct {
    uint64_t address;      /* as the thread saw it */
    uint64_t store_offset; /* the address, or the offset in a shared object */
    uint64_t block_offset; /* 0 where it is no part of one object */
    uint64_t block_bytes;  /* 0 likewise */
    uint32_t store;        /* the serial number of the address space or the shared object */
    uint32_t page_shift;   /* 0 for unknown */
} DataAddress;

/* The first touch that explains where a page lives. */
typedef struct {
    uint32_t location;
    uint32_t thread;
    uint16_t node;
    uint16_t toucher_node; /* of the CPU that made the touch */
    bool is_known;
    bool is_inherited; /* the page's bytes count for another owner than the sample's */
} Placer;

/* The ids count within one profile. ModelProfile translates them. */
typedef struct {
    uint64_t time_ns; /* from the start of the recording */
    uint32_t profile;
    uint32_t owner; /* 0 for a sample without a data address */
    uint32_t location;
    uint32_t thread;
    Weight weight; /* all 0 without a data address */
    double store_weight;
    double clock_ns;         /* the CPU time that it stands for; 0 for a sample of the hardware */
    uint32_t latency_cycles; /* 0 for none */
    uint16_t cpu_node;
    uint16_t page_node;
    uint16_t flags;
    uint8_t place;
    uint8_t level;
    uint8_t use;      /* a TimeUse */
    uint8_t part;     /* which of the SITE_PARTS of its block, or NO_PART */
    uint8_t binding;  /* the thread's, at that time */
    uint32_t policy;  /* that placed the page; 0 for the default */
    uint32_t regions; /* the RegionSet that the thread was in; 0 for none */
    uint32_t field;   /* see struct_catalog_find() */
    Placer placer;
    DataAddress data;
} Access;

static inline bool access_has_address(const Access *access)
{
    return access->owner != 0;
}

/* Whether the sample counts against the first touch that placed its page. */
static inline bool access_charges_placer(const Access *access)
{
    return access->placer.is_known &&
           (access->placer.is_inherited || access->weight.remote_cost > 0);
}

/* The sum and the part may each be a Weight or a BriefWeight. */
#define ADD_BRIEF_FIGURES(sum, part)                                 \
    do {                                                             \
        (sum)->samples += (part)->samples;                           \
        (sum)->stores += (part)->stores;                             \
        (sum)->cost += (part)->cost;                                 \
        (sum)->remote_cost += (part)->remote_cost;                   \
        (sum)->memory_cost += (part)->memory_cost;                   \
        (sum)->waiting_cost += (part)->waiting_cost;                 \
        (sum)->unplaced_memory_cost += (part)->unplaced_memory_cost; \
    } while (0)

static inline void weight_add(Weight *sum, const Weight *part)
{
    ADD_BRIEF_FIGURES(sum, part);
    sum->remote_samples += part->remote_samples;
    sum->period += part->period;
    sum->store_period += part->store_period;
    sum->traffic += part->traffic;
}

static inline double weight_cached_cost(const Weight *weight)
{
    return weight->cost - weight->memory_cost - weight->waiting_cost;
}
