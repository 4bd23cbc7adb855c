/* The timeless facts of one recording, by id. */
#pragma once

#include <glib.h>

#include "analysis/replay/code.h"
#include "analysis/replay/range_map.h"
#include "analysis/replay/struct_catalog.h"

typedef struct {
    ModelModule facts;
    bool is_agent;
    RangeMap variables[2]; /* by ELF address, and by TLS offset; Extent.id indexes `variables` */
} CatalogModule;

typedef struct {
    uint32_t module;
    uint64_t address;
    LIST_OF(ModelFrame) frames;
    Np__Activity activity; /* of the innermost frame that has one */
} CatalogLocation;

/* What a frame does with a block, as in a TrailStep. */
typedef struct {
    Np__TrailStep__Handover handover;
    const char *variable;
    const char *member;
    const char *statement;
    CallSpot spot;
} BlockUse;

typedef struct {
    uint32_t depth;
    uint32_t frame;
    ModelFrame tail_caller; /* its function is NULL for a frame that the stack has */
    BlockUse use;
} CatalogStep;

typedef struct {
    const char *allocator;
    GArray *trail; /* CatalogStep; NULL for none */
    BlockType type;
    size_t depth;
    uint32_t locations[];
} CatalogStack;

typedef struct {
    uint32_t module;
    const char *name;
    ModelFrame frame;
    uint64_t bytes;
    uint32_t struct_type;
} CatalogVariable;

typedef struct {
    const char *code;
    const char *text;
} ModelNote;

typedef struct {
    size_t *usage;
    Pool ranges;
    GStringChunk *strings;
    Np__Run *run;
    Np__Machine *machine;
    Np__Sampling *sampling;
    Np__End *end;
    Np__Coverage coverage;
    GPtrArray *modules;
    GPtrArray *locations;
    GPtrArray *stacks;
    GPtrArray *names;
    GArray *variables; /* CatalogVariable */
    GArray *notes;     /* ModelNote */
    StructCatalog *structs;
    size_t entries;
} Catalog;

void catalog_init(Catalog *catalog, size_t *usage);
void catalog_add(Catalog *catalog, const Np__Catalog *part);
void catalog_clear(Catalog *catalog);

/* A lasting copy, the same for the same text. NULL for an empty one. */
const char *catalog_intern(Catalog *catalog, const char *text);

/* NULL for an id that the list lacks. */
static inline void *catalog_get(const GPtrArray *list, uint32_t id)
{
    return id < list->len ? list->pdata[id] : NULL;
}

/* The id, or 0 where the list lacks it. */
static inline uint32_t catalog_checked(const GPtrArray *list, uint32_t id)
{
    return catalog_get(list, id) ? id : 0;
}
