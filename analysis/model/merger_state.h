/* The inside of a Merger: a model in the making, whose parts refer to each other by index until
 * they are sorted. */
#pragma once

#include "analysis/model/call_path.h"
#include "analysis/model/merger.h"
#include "analysis/tally/tally.h"

#define NO_SITE UINT32_MAX

typedef struct {
    ModelLocation location;
    uint32_t line;
    Counters *counters; /* NULL for none */
} MergedLocation;

typedef struct {
    uint32_t site;
    SiteStack stack; /* without its locations */
    uint32_t *locations;
} MergedStack;

typedef struct {
    ModelCacheLine line;
    uint32_t site;
    LineUser *users;
} MergedCacheLine;

typedef struct {
    const char *name;
    RegionTimes times;
    Counters counters;
} MergedRegion;

/* What one profile's ids became, as in MergeSource. */
typedef struct {
    uint32_t *sites;
    uint32_t *stacks;
    uint32_t *locations;
} MergedIds;

/* Things with an identity: an array, and the index of each key. */
typedef struct {
    GArray *items;
    GHashTable *indexes;
} Registry;

struct Merger {
    AnalysisOptions options;
    size_t usage;
    Model *model;
    GHashTable *modules; /* key -> ModelModule */
    GArray *module_list; /* pointers to the same, in order of appearance */
    Registry lines;      /* ModelLine */
    Registry locations;  /* MergedLocation */
    Registry sites;      /* ModelSite */
    Registry stacks;     /* MergedStack */
    Registry regions;    /* MergedRegion */
    Registry policies;   /* ModelPolicy */
    Registry fields;     /* pointers to ModelField */
    Registry notes;      /* ModelNote */
    GArray *paths;       /* CallPath, one for each site until they are folded */
    GArray *threads;     /* ModelThread */
    GArray *profiles;    /* ModelProfile */
    GArray *ids;         /* MergedIds, by profile; with DETAIL_TIMELINE only */
    GArray *cache_lines; /* MergedCacheLine */
    Table cells[CELLS_COUNT];
    Table site_profiles; /* site, profile -> Weight */
    Table node_pages;    /* node -> NodePages */
    Timeline timeline;
    TimeSums time;
    bool lacks_cache_sizes;
    double agent_samples;
    double unknown_element_cost;
    size_t reused_threads;
    size_t emulated_workers;
    bool machines_differ;
};

/* One profile while it is being merged, and what its ids have become so far. */
typedef struct {
    Merger *merger;
    const RunHistory *run;
    Tally *tally;
    uint32_t first_thread;
    uint32_t *sites;             /* by owner */
    uint32_t *stacks;            /* by owner: the index plus one */
    uint32_t *locations;         /* by id: the index plus one, or 0 until it is needed */
    const ModelModule **modules; /* by id */
    bool is_spent;               /* the tally is of no further use, so its tables may be taken */
} MergeSource;

#define ITEM(registry, Type, index) (&g_array_index((registry).items, Type, index))

/* ---- model.c. All of it is released with the model. ---- */

Model *model_new(void);
void *model_allocate(Model *model, size_t count, size_t bytes);
void *model_adopt(Model *model, void *memory);
const char *model_text(Model *model, const char *text);
const char *model_format(Model *model, const char *format, ...) G_GNUC_PRINTF(2, 3);
ModelFrame model_frame(Model *model, ModelFrame frame);
ModelPolicy model_policy(Model *model, ModelPolicy policy);
const void *model_message(Model *model, const void *message);

/* ---- identity.c ---- */

Registry registry_make(size_t item_bytes);
void registry_clear(Registry *registry);

/* The index of the key's item, which is added as zeros if need be. The key must last. */
uint32_t registry_get(Registry *registry, const char *key, bool *is_new);
const ModelModule *merge_module(MergeSource *source, uint32_t id);
uint32_t merge_location(MergeSource *source, uint32_t id);
uint32_t merge_site(MergeSource *source, const Owner *owner);
MergedStack *merge_stack(MergeSource *source, uint32_t site, uint32_t id);

/* "file.c:12", or without a line "module+0x1a2b". */
const char *code_name(Model *model, const ModelFrame *frame, const ModelModule *module,
                      uint64_t address);

/* ---- call_path.c ---- */

CallPath call_path_make(MergeSource *source, const CatalogStack *stack);
void call_path_add_lifetime(CallPath *path, const MergeSource *source, const Owner *owner);

/* ---- site_names.c. All but the first need the path's `site_step`. ---- */

/* The lines from that depth outwards, so that copies of one call path are one. */
void call_path_append_lines(const Merger *merger, const CallPath *path, size_t from, GString *key);

/* The same for all paths by which one line gets one variable. */
const char *call_path_object_key(Merger *merger, const CallPath *path, const ModelSite *site);

/* Which of that variable's arrays the path makes. NULL for the variable as a whole. */
const char *call_path_part_key(Merger *merger, const CallPath *path);

Language language_of_file(const char *file);

void call_path_name_site(Model *model, const CallPath *path, bool as_member, ModelSite *site);

/* ---- site_fields.c ---- */

/* Takes an Access.field, and returns a number for merger_field(). Both keep 0 for none. */
uint32_t merge_field(MergeSource *source, uint32_t id);
const ModelField *merger_field(const Merger *merger, uint32_t merged);

/* Drops the samples that fit no field, or all fields where those samples are many. */
void site_keep_sound_fields(ModelSite *site);

/* ---- site_folding.c ---- */

void site_add(ModelSite *sum, const ModelSite *part);

/* After the last profile, and before anything is finished. */
void merger_fold_sites(Merger *merger);

/* ---- cell_merger.c ---- */

/* Adds up the cells of the sites that `folded` gives the same new index. */
void merger_fold_cells(Merger *merger, const uint32_t *folded);

/* After the owners have their sites, and the timeline its width. */
void merge_cells(MergeSource *source);

/* ---- cell_lists.c. Each needs the model's threads, or its sites, still unsorted. ---- */

void merger_list_matrices(Merger *merger);
void merger_list_site_cells(Merger *merger);

/* ---- notes.c ---- */

void merger_add_note(Merger *merger, const char *code, const char *text);

/* What the finished model says about its own quality. */
void merger_add_quality_notes(Merger *merger);
