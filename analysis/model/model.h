/* The finished analysis of one or more profiles, from which every view derives.
 *
 * A model is read-only and owns all that it points to. Nodes go by the kernel's numbers, or are
 * NODE_UNKNOWN. Times count from the start of the recording. A string is NULL where unknown, and
 * otherwise the target's raw bytes: escape it. Lists are costliest first unless they say not. */
#pragma once

#include <glib.h>

#include "analysis/model/time_shares.h"
#include "analysis/replay/history.h"
#include "analysis/replay/options.h"
#include "analysis/tally/counters.h"
#include "analysis/tally/region_times.h"
#include "analysis/tally/revisits.h"
#include "analysis/tally/stays.h"
#include "analysis/tally/timeline.h"
#include "proto/profile.pb-c.h"

/* ---- Code ---- */

/* An access site: all instructions of one source line, or of one function that has no lines. */
typedef struct {
    uint32_t index;   /* in Model.lines */
    const char *key;  /* the same in any model of the same program and options */
    const char *name; /* "file.c:12", "function", "module+0x1a2b" or "[kernel]"; not NULL */
    ModelFrame frame;
    const ModelModule *module; /* or NULL */
    Counters counters;
    Counters *placed; /* DETAIL_PLACED: samples on the pages that it touched first, or NULL */
} ModelLine;

/* An instruction that was sampled, touched a page first, or is in a stack. */
typedef struct {
    uint32_t index;            /* in Model.locations */
    const char *key;           /* the same in any model of the same program and options */
    const ModelModule *module; /* or NULL */
    uint64_t address;
    LIST_OF(ModelFrame) frames; /* the inline chain, innermost first; may be empty */
    const ModelLine *line;      /* of the innermost frame that is the user's; never NULL */
    const Counters *counters;   /* never NULL */
    double unaddressed;         /* samples here that had no data address */
} ModelLocation;

/* ---- Threads ---- */

typedef struct {
    uint16_t cpu_node;
    uint16_t page_node;
    Weight weight;
} MatrixCell;

/* The cells that have samples, by rising CPU node and page node. */
typedef LIST_OF(MatrixCell) Matrix;

typedef struct {
    uint32_t index;   /* in Model.threads */
    uint32_t profile; /* in Model.profiles */
    uint32_t pid;
    uint32_t tid;
    const char *name; /* not NULL */
    uint64_t begin_ns;
    uint64_t end_ns;
    double taken; /* samples, with or without a data address */
    Counters counters;
    Matrix matrix;
    Binding binding;       /* that of most of its samples, or else its last */
    uint16_t main_node;    /* where most of its samples ran */
    uint64_t node_changes; /* between one sample and the next */
    bool is_selected;      /* by the thread filter */
    Confinement confinement;
    /* In time order. Past 1,024 changes, the last entry is the latest. */
    LIST_OF(AffinityChange) affinities;
    LIST_OF(PolicyChange) policies;
    LIST_OF(NodeStay) stays;
} ModelThread;

/* ---- Allocation sites ---- */

typedef enum {
    SITE_HEAP,
    SITE_MAPPING,
    SITE_GLOBAL,
    SITE_STACK,
    SITE_FILE,
    SITE_NAMED,
    SITE_BEFORE_ATTACH,
    SITE_UNKNOWN,
    SITE_KIND_COUNT
} SiteKind;

typedef enum {
    LANGUAGE_UNKNOWN,
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_FORTRAN,
    LANGUAGE_RUST,
    LANGUAGE_PYTHON,
} Language;

typedef struct {
    uint32_t id; /* unique in the model */
    const char *allocator;
    LIST_OF(const ModelLocation *) locations; /* innermost first */
    double allocations;
    double bytes;
    Weight weight;
} SiteStack;

/* One instruction of one thread that put pages of the site on one node. Most bytes first. */
typedef struct {
    const ModelLocation *location;
    const ModelThread *thread;
    uint16_t node;
    double bytes;
    double unpinned_bytes;
    /* Samples of the site on pages whose bytes count elsewhere: under an earlier owner, under
     * the pool that small blocks come from, or outside the filter. */
    double inherited_samples;
    double remote_cost; /* DETAIL_PARTS: of the samples on these pages */
} SiteToucher;

typedef struct {
    const ModelLocation *location;
    Weight weight;
} SiteUser;

typedef struct {
    const ModelThread *thread;
    BriefWeight weight;
    /* DETAIL_PARTS: read both through site_thread_part(). */
    uint8_t parts[SITE_PARTS];
    const double *part_carries; /* or NULL */
} SiteThread;

/* The thread's samples in one of the SITE_PARTS equal parts of a block. */
static inline double site_thread_part(const SiteThread *user, size_t part)
{
    return user->parts[part] + (user->part_carries ? user->part_carries[part] : 0);
}

/* DETAIL_PARTS: what lives on one node, for each of SITE_PARTS equal parts of a block. */
typedef struct {
    uint16_t node;
    float samples[SITE_PARTS];
    float touched_bytes[SITE_PARTS];
} SiteNodeParts;

typedef struct {
    uint16_t node;
    double touched_bytes;  /* first touched there */
    double resident_bytes; /* found there by the snapshot that starts an attach */
} SiteNode;

/* Samples on pages under a policy other than the default. */
typedef struct {
    ModelPolicy policy;
    Weight weight;
} SitePolicy;

/* Samples on pages that a policy placed, or that went to another node than their toucher's. */
typedef struct {
    ModelPolicy policy;
    uint16_t cpu_node;
    uint16_t page_node;
    uint16_t toucher_node;
    uint16_t page_shift;
    Weight weight;
} SiteDisplacement;

typedef struct {
    const ModelField *field;
    Weight weight;
} SiteField;

typedef struct {
    uint32_t bin; /* in Model.timeline */
    BriefWeight weight;
} SiteBin;

typedef struct {
    uint32_t profile; /* in Model.profiles */
    Weight weight;
} SiteProfile;

typedef struct {
    uint32_t index;  /* in Model.sites */
    const char *key; /* the same in any model of the same program and options */
    SiteKind kind;
    const char *name;          /* "file.c:12", a symbol, a path or a description; not NULL */
    ModelFrame frame;          /* the user's line that allocated or declared it */
    const ModelModule *module; /* or NULL */
    const char *variable;      /* as the source spells it, such as "m_x" or "mesh%u" */
    const char *label;         /* for people: "m_x (lulesh.h:166)", or else the name; not NULL */
    const char *statement;     /* the text of the statement at `frame`, on one line */
    CallSpot spot;
    Language language;     /* of `frame` */
    const char *allocator; /* of its costliest stack: "malloc", "mmap"... */
    const char *container; /* what called the allocator: "std::vector", "operator new"... */
    bool is_shared;        /* between processes */
    bool is_pool;          /* an allocator's arena, or other memory of many unnamed owners */
    bool is_per_thread;    /* TLS */
    bool is_remembered;    /* allocated before the recording, and named by the service */
    bool is_populated;     /* by MAP_POPULATE */
    bool is_hugetlb;
    bool has_small_blocks;
    double allocations;
    double bytes;      /* of all its allocations */
    double peak_bytes; /* live at once; summed over call paths and profiles, so an upper bound */
    Counters counters;
    /* The user's frames between the allocator and `frame`, innermost first: the wrappers. */
    LIST_OF(ModelFrame) through;
    LIST_OF(SiteStack) stacks;
    LIST_OF(SiteToucher) touchers;
    LIST_OF(SiteUser) users;
    LIST_OF(SiteThread) threads;
    Matrix matrix;
    LIST_OF(SiteNode) nodes;           /* by rising node */
    LIST_OF(SiteNodeParts) node_parts; /* by rising node */
    LIST_OF(SitePolicy) policies;
    LIST_OF(SiteDisplacement) displacements; /* DETAIL_PARTS */
    LIST_OF(SiteField) fields;               /* DETAIL_FIELDS: empty but for an array of structs */
    LIST_OF(SiteBin) bins;         /* DETAIL_SITE_BINS: those with samples, in time order */
    LIST_OF(SiteProfile) profiles; /* those with samples, in their order */
    /* DETAIL_HUGE_PAGES. One is shared when it has 8 samples or more, and a fifth of them come
     * from other nodes than its main user. */
    double huge_pages;
    double shared_huge_pages;
    Weight on_huge_pages;
    Weight on_shared_huge_pages;
    Revisits revisits; /* DETAIL_HUGE_PAGES too */
    /* DETAIL_PARTS: steps from one sample of an instruction to its next, and those of them that go
     * back or forth by more than a sweep through the block could. */
    double steps;
    double jumps;
} ModelSite;

/* ---- Cache lines, time, regions, profiles ---- */

typedef struct {
    const ModelThread *thread;
    const ModelLocation *location;
    uint16_t cpu_node;
    uint8_t offset; /* in the line */
    double samples;
    double stores;
    const ModelField *field; /* or NULL */
} CacheLineUser;

/* A line that CPUs of several nodes wrote, counted from the store before the second node's. */
typedef struct {
    const ModelSite *site;
    uint32_t pid;
    uint64_t address;
    int64_t offset; /* of the line in its block; negative where the block starts inside it */
    Weight weight;
    double hitm;
    double handovers; /* stores from another node than the store before */
    uint32_t writer_nodes;
    uint32_t writer_threads;
    bool is_false_sharing;        /* no offset was written by two threads */
    LIST_OF(CacheLineUser) users; /* at most 16 */
} ModelCacheLine;

/* Counters include those of regions nested inside, and of threads that mark no region of their
 * own while their process's first thread is in this one. Times are of one thread's visit. */
typedef struct {
    const char *name;
    double count;
    double unfinished; /* visits that never ended, which the times leave out */
    double total_ns;
    double min_ns;
    double max_ns;
    double deviation_ns;
    Counters counters;
    LIST_OF(RegionVisit) visits; /* DETAIL_TIMELINE: the first 10,000 */
} ModelRegion;

/* One file of the model: for MPI, one rank. */
typedef struct {
    const char *path;
    const Np__Run *run; /* not NULL */
    const Np__End *end; /* NULL where it was cut */
    const char *damage; /* NULL for a complete profile */
    uint64_t duration_ns;
    double taken;
    Counters counters;
    LIST_OF(double) idle_ns; /* by CPU of its machine */
    /* DETAIL_TIMELINE: what the ids of an Access stand for, or NULL where nothing counted. */
    LIST_OF(const ModelSite *) owner_sites;
    LIST_OF(const SiteStack *) owner_stacks; /* NULL too for an owner without a stack */
    LIST_OF(const ModelLocation *) locations;
    uint32_t first_thread; /* Access.thread counts from this index of Model.threads */
} ModelProfile;

typedef struct {
    /* Of the first profile, and never NULL. The topology is the one that places were judged by:
     * checked, with the HBM option applied, and for a prediction the emulated one. */
    const Np__Run *run;
    const Np__Machine *machine;
    const Np__Topology *topology;
    const Np__Sampling *sampling;
    Np__Coverage coverage; /* the worst of all profiles */
    const char *sampler;   /* pebs, ibs, timer or unknown */
    CostUnit cost_unit;
    bool is_hardware;
    bool complete;
    const char *prediction; /* NULL for a measurement, else a sentence that must be shown */
    const char *filter;     /* NULL, or the filters in words */
    unsigned details;
    uint64_t duration_ns; /* the longest */

    double taken; /* samples that pass the filters, with or without a data address */
    double lost_samples;
    double lost_kernel_events;
    double lost_agent_events;
    double throttles;
    double lost_processes;
    double thinned_samples;
    double peak_bytes;     /* resident, as far as it was read, and summed over the profiles */
    double migrated_pages; /* of 4 KiB */
    double balancer_migrated_pages;
    TimeShares time;
    bool tells_cached; /* or else the cost of cached data is in memory_cost */
    Counters total;
    Matrix matrix;

    LIST_OF(ModelProfile) profiles;       /* as given */
    LIST_OF(const ModelModule *) modules; /* in no order */
    LIST_OF(ModelSite) sites;
    LIST_OF(ModelLine) lines;         /* those without counters come last */
    LIST_OF(ModelLocation) locations; /* in no order */
    LIST_OF(ModelThread) threads;     /* by profile, then in order of appearance */
    LIST_OF(ModelRegion) regions;
    LIST_OF(ModelCacheLine) cache_lines;
    LIST_OF(NodePages) node_pages; /* by rising node */
    LIST_OF(TimelineBin) timeline; /* bin i starts at i * bin_ns */
    uint64_t bin_ns;
    LIST_OF(ModelNote) notes; /* the recording's and the analysis's, each once */

    GPtrArray *allocations; /* what model_free() releases */
    GPtrArray *messages;
    GStringChunk *strings;
} Model;

const char *site_kind_name(SiteKind kind);
const char *binding_name(Binding binding);
const char *cost_unit_name(CostUnit unit);

/* NULL for a node that the topology lacks. */
const Np__Node *model_node(const Model *model, uint32_t node);

/* The firmware's distance, where 10 is local; 0 for unknown. */
uint32_t model_distance(const Model *model, uint32_t from_node, uint32_t to_node);

/* How CPUs of one node see pages of another. */
Place model_place(const Model *model, uint32_t cpu_node, uint32_t page_node);

/* Such as "head, tail", for g_free(), or NULL where no field is known. */
char *cache_line_written_fields(const ModelCacheLine *line);

/* Losses of every kind: samples, events, the kernel's pauses, and processes. */
double model_losses(const Model *model);

void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)
