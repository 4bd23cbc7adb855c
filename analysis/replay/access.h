/* One sample or first touch after the analysis has judged it. */
#pragma once

#include "analysis/tally/counters.h"

#define NO_PART UINT8_MAX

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
} AccessFlag;

/* The ids count within one profile. ModelProfile translates them. */
typedef struct {
    uint64_t time_ns; /* from the start of the recording */
    uint32_t profile;
    uint32_t owner; /* 0 for a sample without a data address */
    uint32_t location;
    uint32_t thread;
    Weight weight; /* all 0 without a data address */
    double store_weight;
    uint32_t latency_cycles; /* 0 for none */
    uint16_t cpu_node;
    uint16_t page_node;
    uint16_t flags;
    uint8_t place;
    uint8_t level;
    uint8_t part; /* which of the SITE_PARTS of its block, or NO_PART */
} Access;

/* When a block begins over pages that its allocator has touched, they change owner: one record
 * takes the bytes from the old owner, with a negative count, and one gives them to the new. */
typedef struct {
    uint64_t time_ns;
    uint32_t profile;
    uint32_t owner;
    uint32_t location;
    uint32_t thread;
    double bytes;
    uint16_t page_node;
    bool unpinned;
} FirstTouch;

/* Sees all that passes the filters, for cross tables that the model lacks. */
typedef struct {
    void (*on_sample)(void *context, const Access *access);
    void (*on_touch)(void *context, const FirstTouch *touch);
    void *context;
} AnalysisObserver;

/* For a sample with a data address. */
void counters_add_access(Counters *counters, const Access *access);
void counters_add_touch(Counters *counters, const FirstTouch *touch);
