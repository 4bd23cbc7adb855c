/* The inside of an Analysis, shared by the files of this folder and by no others. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/replay/access.h"
#include "analysis/replay/catalog.h"
#include "analysis/replay/node_map.h"
#include "analysis/tally/adder.h"
#include "base/table.h"

#define MAX_OPEN_REGIONS 64
#define THREAD_CACHE_SLOTS 4096
#define LINGERING_PROCESSES 16
#define PAGE_BYTES UINT64_C(4096)
#define HUGE_PAGE_SHIFT 21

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
    bool has_small_blocks;
    double allocations;
    double bytes;
    double live_bytes;
    double peak_bytes;
    double page_revisits;
    double shared_page_revisits;
    Counters *counters; /* NULL until something counts */
} Owner;

typedef enum {
    PAGE_UNPINNED = 1 << 0,
    PAGE_INTERLEAVED = 1 << 1, /* in a prediction: the node follows from the address */
    PAGE_MOVED = 1 << 2,       /* by mbind, so that its first touch no longer explains its place */
} PageFlag;

typedef struct {
    RangeMap touched;  /* PageHistory */
    RangeMap seen;     /* PageHistory with node and page_shift only, newer than `touched` */
    RangeMap policies; /* Extent.id */
} Pages;

/* Shared memory, whose maps go by offset. */
typedef struct {
    uint32_t serial;
    Pages pages;
    RangeMap owners;
} SharedObject;

/* The first BLOCK_KIND_COUNT layers hold the blocks of each kind. Extent.id is the owner. */
enum {
    LAYER_MODULES = BLOCK_KIND_COUNT, /* Extent.id is the module, and origin its bias */
    LAYER_BACKING,                    /* what the kernel says is mapped */
    LAYER_SHARED, /* Extent.id is the object, and origin the address of its offset 0 */
    LAYER_COUNT
};

typedef struct Thread Thread;

typedef struct {
    uint32_t pid;
    uint32_t serial;    /* of its address space; shared objects draw from the same series */
    GPtrArray *threads; /* those that have not been seen to end */
    Thread *leader;
    RangeMap layers[LAYER_COUNT];
    Pages pages;
    Table live_bytes; /* owner -> double */
    Table resident;   /* node -> double */
} Process;

typedef struct {
    uint32_t region;
    uint64_t begin_ns;
} OpenRegion;

struct Thread {
    uint32_t index;
    uint32_t pid;
    uint32_t tid;
    Process *process;
    bool is_selected;
    bool has_ended;
    uint16_t home_cpu; /* in a prediction, where it runs; else any CPU of its affinity */
    uint32_t policy;
    AffinityChange affinity;
    NodeStay stay; /* the present one, while `taken` is above 0 */
    double taken;
    double taken_by_binding[BINDING_FREE + 1];
    uint64_t node_changes;
    uint64_t last_page;   /* the tag of its latest sample's page */
    GArray *open_regions; /* OpenRegion; NULL until it marks one */
    const char *name;
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t stack_pointer;
    uint32_t place_in_process;
    GArray *affinities;
    GArray *policies;
    GArray *stays;
    Counters counters;
};

typedef struct {
    Counters counters;
    Counters *placed; /* NULL until something counts */
    double unaddressed;
    bool is_selected;
    bool is_in_agent;
} LocationTally;

typedef struct {
    const char *name;
    double count;
    double unfinished;
    double mean_ns;
    double squared_deviations;
    double min_ns;
    double max_ns;
    Counters counters;
    GArray *visits;
} Region;

typedef struct {
    double bytes;
    double unpinned_bytes;
    double inherited_samples;
} ToucherCell;

typedef struct {
    double touched_bytes;
    double resident_bytes;
} NodeCell;

typedef struct {
    float samples[SITE_PARTS];
    float touched_bytes[SITE_PARTS];
} NodePartsCell;

/* The cross tables. Each key starts with the owner, except that of CELLS_THREAD_MATRIX. */
typedef enum {
    CELLS_USERS,         /* location -> Weight */
    CELLS_THREADS,       /* thread -> Weight */
    CELLS_MATRIX,        /* CPU node, page node -> Weight */
    CELLS_THREAD_MATRIX, /* the same by thread */
    CELLS_POLICIES,      /* policy -> Weight */
    CELLS_BINS,          /* bin -> Weight */
    CELLS_HUGE_PAGES,    /* serial, page, CPU node -> Weight */
    CELLS_TOUCHERS,      /* location, thread, node -> ToucherCell */
    CELLS_NODES,         /* node -> NodeCell */
    CELLS_THREAD_PARTS,  /* thread -> float[SITE_PARTS] */
    CELLS_NODE_PARTS,    /* node -> NodePartsCell */
    CELLS_COUNT
} CellKind;

typedef struct {
    uint64_t bin_ns;
    TimelineBin bins[TIMELINE_MAX_BINS];
} Timeline;

typedef struct {
    double lost[NP__LOSS__WHAT__THROTTLES + 1];
    double agent_samples;
    double migrated_pages;
    double balancer_migrated_pages;
} Tallies;

#define PAGE_VISIT_BITS 18

typedef struct {
    uint64_t tag;
    uint32_t thread;
    uint16_t cpu_node;
} PageVisit;

typedef struct CacheLines CacheLines;
typedef struct Emulation Emulation;

struct Analysis {
    AnalysisOptions options;
    size_t usage; /* about the bytes that it takes */
    Pool ranges;
    Pool counters; /* of LocationTally, and of the owners' Counters */
    Catalog catalog;
    NodeMap *nodes;
    CostUnit cost_unit;
    bool is_hardware;
    bool samples_loads;
    bool has_started;
    uint64_t start_ns;
    uint64_t now_ns; /* of the latest record, from the start */

    GPtrArray *threads;
    GPtrArray *processes;
    Table thread_ids;  /* pid, tid -> Thread * */
    Table process_ids; /* pid -> Process * */
    Thread *thread_cache[THREAD_CACHE_SLOTS];
    GPtrArray *unplaced_stacks; /* threads whose stack pointer awaits its mapping */
    Process *lingering[LINGERING_PROCESSES];
    size_t ended_processes;
    uint32_t serials;

    GArray *owners;  /* Owner; the first is OWNER_NONE */
    Table owner_ids; /* -> uint32_t */
    uint32_t short_lived_owner;
    uint32_t unmapped_owner;
    uint32_t own_memory; /* the agent's, which takes precedence as a named object does */
    GPtrArray *objects;
    Table object_ids; /* -> uint32_t */
    GArray *policies; /* ModelPolicy; the first is the default */
    Table policy_ids; /* -> uint32_t */

    GPtrArray *locations; /* LocationTally or NULL, by id */
    GPtrArray *regions;
    Table region_ids; /* -> uint32_t */
    Table cells[CELLS_COUNT];
    Adder *adder;
    Access unjudged; /* what a sample starts as; a copy is much quicker than a compound literal */
    Timeline timeline;
    Tallies tallies;
    double resident_bytes[MAX_NODES];
    Table node_pages;       /* node -> NodePages */
    PageVisit *page_visits; /* the last sample on recent pages, by hash */
    CacheLines *cache_lines;
    Emulation *emulation;
};

/* Who holds an address. `bytes` is 0 where it is no part of one object. */
typedef struct {
    uint32_t owner;
    uint64_t origin;
    uint64_t bytes;
} Holder;

/* The pages behind an address: its process's own, or a shared object's. */
typedef struct {
    Pages *pages;
    uint64_t origin; /* the address minus this is its key in `pages` */
    uint32_t serial;
} PageStore;

/* ---- analysis.c ---- */

Table cells_make(CellKind which, size_t *usage);
LocationTally *location_tally(Analysis *analysis, uint32_t location);

static inline uint64_t analysis_time(const Analysis *analysis, uint64_t time_ns)
{
    return time_ns > analysis->start_ns ? time_ns - analysis->start_ns : 0;
}

static inline bool time_is_selected(const Analysis *analysis, uint64_t time_ns)
{
    return time_ns >= analysis->options.from_ns &&
           (analysis->options.until_ns == 0 || time_ns < analysis->options.until_ns);
}

/* A key for an interned string, which may be NULL. */
static inline Key text_key(const char *text, uint32_t c, uint32_t d)
{
    return (Key){(uint32_t)(uintptr_t)text, (uint32_t)((uint64_t)(uintptr_t)text >> 32), c, d};
}

/* ---- tasks.c. Ids that were never announced get a process or a thread all the same. ---- */

Process *process_get(Analysis *analysis, uint32_t pid);
Thread *thread_look_up(Analysis *analysis, uint32_t pid, uint32_t tid, uint64_t time_ns);
void tasks_start(Analysis *analysis, const Np__Event *event);
void tasks_exit(Analysis *analysis, const Np__Event *event);
void tasks_exec(Analysis *analysis, const Np__Event *event);
void tasks_note_usage(Analysis *analysis, const Np__Event *event);

/* Between the kernel's readings, first touches and unmappings keep the figure up to date. */
void tasks_add_resident(Analysis *analysis, Process *process, uint16_t node, double bytes);
void thread_rename(Analysis *analysis, Thread *thread, const char *name);
void thread_free(void *data);
void process_free(void *data);

static inline Thread *thread_get(Analysis *analysis, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
    Thread *thread = analysis->thread_cache[tid % THREAD_CACHE_SLOTS];
    if (thread && thread->tid == tid && thread->pid == pid)
        return thread;
    return thread_look_up(analysis, pid, tid, time_ns);
}

/* ---- pinning.c ---- */

uint32_t policy_intern(Analysis *analysis, const Np__Policy *given);
bool policy_places_pages(const ModelPolicy *policy);
void pinning_set_affinity(Analysis *analysis, const Np__Event *event);
void pinning_set_policy(Analysis *analysis, Thread *thread, uint32_t policy, uint64_t time_ns);
void pinning_inherit(Analysis *analysis, Thread *thread, const Thread *creator);
void pinning_note_move(Analysis *analysis, Thread *thread, uint16_t node, uint64_t time_ns);

static inline const ModelPolicy *policy_at(const Analysis *analysis, uint32_t policy)
{
    return &g_array_index(analysis->policies, ModelPolicy, policy);
}

/* ---- owners.c ---- */

uint32_t owner_intern(Analysis *analysis, Owner identity);
Counters *owner_counters(Analysis *analysis, uint32_t id);

/* Whether pages that count for `from` pass to `to` when a block of it begins over them. */
bool owner_outranks(const Analysis *analysis, uint32_t to, uint32_t from);

/* `heap` is the heap block at the address, or NULL. */
Holder holder_of_sample(Analysis *analysis, Process *process, const Sample *sample,
                        const Range *heap);

/* Lowers *until to where the answer may change. A heap block holds its pages whole. */
Holder holder_of_pages(Analysis *analysis, Process *process, uint64_t address, uint64_t *until);

static inline Owner *owner_at(const Analysis *analysis, uint32_t owner)
{
    return &g_array_index(analysis->owners, Owner, owner);
}

/* ---- blocks.c ---- */

void blocks_add(Analysis *analysis, const Block *block);
void blocks_add_small(Analysis *analysis, const Np__SmallBlocks *small);
void blocks_erase(Analysis *analysis, Process *process, uint64_t start, uint64_t end);
void blocks_end_all(Analysis *analysis, Process *process);
void blocks_place_stacks(Analysis *analysis);

/* ---- space.c ---- */

void space_init(Analysis *analysis, Process *process);
void space_inherit(Process *child, const Process *parent);
void space_clear(Process *process);
void space_map(Analysis *analysis, Process *process, const Np__Mapping *mapping);
void space_unmap(Analysis *analysis, Process *process, uint64_t start, uint64_t end);
void space_remap(Analysis *analysis, Process *process, const Np__Remapping *move);
void space_load_module(Analysis *analysis, Process *process, const Np__ModuleLoad *load);
void shared_object_clear(SharedObject *object);

static inline PageStore private_pages(Process *process)
{
    return (PageStore){&process->pages, 0, process->serial};
}

/* Lowers *until, unless that is NULL, to where the answer may change. */
PageStore space_pages(const Analysis *analysis, Process *process, uint64_t address,
                      uint64_t *until);

/* ---- pages.c ---- */

void pages_touch(Analysis *analysis, const Touch *touch);
void pages_see(Analysis *analysis, const PageRun *run);
void pages_bind(Analysis *analysis, Process *process, const Np__Policy *given);
void pages_claim(Analysis *analysis, Process *process, uint64_t start, uint64_t end,
                 const Holder *holder);

/* ---- samples.c ---- */

void samples_add(Analysis *analysis, const Sample *samples, size_t total);

/* ---- timeline.c ---- */

void timeline_init(Timeline *timeline);

/* Doubles the width of the bins until it is at least `bin_ns`. `cells` is CELLS_BINS. */
void timeline_widen(Timeline *timeline, Table *cells, uint64_t bin_ns);
uint32_t timeline_bin(Analysis *analysis, uint64_t time_ns);

/* ---- regions.c ---- */

void regions_mark(Analysis *analysis, const Mark *mark);
void regions_abandon(Analysis *analysis, Thread *thread);
void regions_add_access(Analysis *analysis, const Thread *thread, const Access *access);
void regions_add_touch(Analysis *analysis, const Thread *thread, const FirstTouch *touch);
void region_add(Region *sum, const Region *part, uint32_t first_thread);
void region_free(void *data);

/* ---- emulation.c ---- */

Emulation *emulation_new(size_t *usage);
void emulation_preview(Emulation *emulation, const Batch *batch);

/* The CPU of the emulated machine that a thread would run on. */
uint16_t emulation_cpu(Emulation *emulation, const NodeMap *nodes, uint32_t pid, uint32_t tid);
size_t emulation_workers(Emulation *emulation);
void emulation_free(Emulation *emulation);
