/* The facts that a replay has learnt of a run. They give meaning to the ids that it emits. */
#pragma once

#include "analysis/replay/catalog.h"
#include "analysis/replay/node_map.h"
#include "analysis/replay/thread.h"
#include "base/table.h"

/* What memory belongs to, before symbols are known. Several owners may make one site. */
typedef enum {
    OWNER_NONE,
    OWNER_HEAP,        /* stack */
    OWNER_MAPPING,     /* stack, and text for named shared memory */
    OWNER_FILE,        /* text, and stack where the program mapped it */
    OWNER_NAMED,       /* text, stack */
    OWNER_STACK,       /* label is the thread */
    OWNER_VARIABLE,    /* label is the variable */
    OWNER_MODULE_DATA, /* label is the module */
    OWNER_TLS,         /* label is the module, or 0 */
    OWNER_OLD,         /* text */
    OWNER_UNNAMED,     /* text */
} OwnerKind;

typedef struct {
    OwnerKind kind;
    uint32_t stack;
    uint32_t label;
    const char *text;
    bool is_shared;
    bool is_pool;
    bool is_per_thread;
    bool is_remembered;
    bool is_populated;
    bool is_hugetlb;
    bool has_small_blocks;
    double allocations;
    double bytes;
    double live_bytes;
    double peak_bytes;
    /* From its first block until it next had none. */
    struct {
        bool has_begun;
        bool has_ended;
        uint32_t tid;
        uint64_t begin_ns;
        uint64_t end_ns;
    } first_life;
} Owner;

/* The regions that a thread is in at one moment: one region, and the set of those around it. */
typedef struct {
    uint32_t region;
    uint32_t outer;
} RegionSet;

/* What a node had to spare when it had least free. */
typedef struct {
    bool is_known;
    double free_bytes;
    double available_bytes; /* with the page cache that the kernel could give up */
} SpareMemory;

void spare_memory_keep_least(SpareMemory *least, SpareMemory other);

typedef struct {
    uint16_t node;
    SpareMemory spare;
    double last_bytes; /* resident, summed over processes */
    double peak_bytes;
    double touched_bytes;
} NodePages;

typedef struct {
    Catalog catalog;
    NodeMap *nodes;
    CostUnit cost_unit;
    bool is_hardware;
    uint64_t cache_bytes; /* that one thread can count on; 0 for unknown */
    uint64_t start_ns;
    uint64_t now_ns;         /* of the latest record, from the start */
    GPtrArray *threads;      /* Thread, in order of appearance */
    GArray *owners;          /* Owner; the first is OWNER_NONE */
    GArray *policies;        /* ModelPolicy; the first is the default */
    GPtrArray *region_names; /* by region */
    GArray *region_sets;     /* RegionSet; the first is the empty set */
    Table node_pages;        /* node -> NodePages, without touched_bytes */
    GArray *idle_ns;         /* double, by CPU */
    double peak_bytes;       /* resident on all nodes at once, as far as it was read */
    size_t reused_threads;   /* short ones whose entry a later thread has taken over */
    bool left_sampled_cpus;  /* some thread was allowed on a CPU that was not sampled */
    size_t emulated_workers; /* in a prediction, the threads that were given a CPU */
} RunHistory;

/* Turns the time of a record into a time from the start of the recording. */
static inline uint64_t run_time(const RunHistory *run, uint64_t time_ns)
{
    return time_ns > run->start_ns ? time_ns - run->start_ns : 0;
}

static inline Owner *owner_at(const RunHistory *run, uint32_t owner)
{
    return &g_array_index(run->owners, Owner, owner);
}

static inline const ModelPolicy *policy_at(const RunHistory *run, uint32_t policy)
{
    return &g_array_index(run->policies, ModelPolicy, policy);
}

static inline const RegionSet *region_set_at(const RunHistory *run, uint32_t set)
{
    return &g_array_index(run->region_sets, RegionSet, set);
}
