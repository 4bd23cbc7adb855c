/* A model in the making, whose parts refer to each other by index until they are sorted. */
#pragma once

#include "analysis/model/merger.h"
#include "analysis/replay/state.h"
#include "analysis/tally/cache_lines.h"

#define NO_SITE UINT32_MAX

typedef struct {
    ModelLocation location;
    uint32_t line;
    Counters *counters; /* NULL for none */
} DraftLocation;

typedef struct {
    uint32_t site;
    SiteStack stack; /* without its locations */
    uint32_t *locations;
} DraftStack;

typedef struct {
    ModelCacheLine line;
    uint32_t site;
    LineUser *users;
} DraftCacheLine;

/* What one profile's ids became, as in Intake. */
typedef struct {
    uint32_t *sites;
    uint32_t *stacks;
    uint32_t *locations;
} DraftIds;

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
    Registry lines;      /* ModelLine */
    Registry locations;  /* DraftLocation */
    Registry sites;      /* ModelSite */
    Registry stacks;     /* DraftStack */
    Registry regions;    /* Region */
    Registry policies;   /* ModelPolicy */
    Registry notes;      /* ModelNote */
    GArray *threads;     /* ModelThread */
    GArray *profiles;    /* ModelProfile */
    GArray *ids;         /* DraftIds, by profile; with DETAIL_TIMELINE only */
    GArray *cache_lines; /* DraftCacheLine */
    Table cells[CELLS_COUNT];
    Table site_profiles; /* site, profile -> Weight */
    Table node_pages;    /* node -> NodePages */
    Timeline timeline;
    double agent_samples;
    size_t emulated_workers;
    bool machines_differ;
};

/* One analysis on its way into the merger. */
typedef struct {
    Merger *merger;
    Analysis *analysis;
    uint32_t first_thread;
    uint32_t *sites;             /* by owner */
    uint32_t *stacks;            /* by owner: the index plus one */
    uint32_t *locations;         /* by id: the index plus one, or 0 until it is needed */
    const ModelModule **modules; /* by id */
} Intake;

#define ITEM(registry, Type, index) (&g_array_index((registry).items, Type, index))

/* ---- model.c. All of it is released with the model. ---- */

Model *model_new(void);
void *model_allocate(Model *model, size_t count, size_t bytes);
void *model_adopt(Model *model, void *memory);
const char *model_text(Model *model, const char *text);
const char *model_format(Model *model, const char *format, ...) G_GNUC_PRINTF(2, 3);
ModelPolicy model_policy(Model *model, ModelPolicy policy);
const void *model_message(Model *model, const void *message);

/* ---- identity.c ---- */

/* The index of the key's item, which is added as zeros if need be. The key must last. */
uint32_t registry_get(Registry *registry, const char *key, bool *is_new);
uint32_t intake_location(Intake *intake, uint32_t id);
uint32_t intake_site(Intake *intake, const Owner *owner);
DraftStack *intake_stack(Intake *intake, uint32_t site, uint32_t id);

/* ---- cell_merger.c ---- */

/* After the owners have their sites, and the timeline its width. */
void intake_cells(Intake *intake);

/* ---- cell_lists.c. Each needs the model's threads, or its sites, still unsorted. ---- */

void merger_list_matrices(Merger *merger);
void merger_list_site_cells(Merger *merger);

/* ---- notes.c ---- */

void merger_add_note(Merger *merger, const char *code, const char *text);

/* What the finished model says about its own quality. */
void merger_add_findings(Merger *merger);
