/* The cross tables: sums for each combination of an owner with a line, a thread, a node and so on.
 */
#pragma once

#include "analysis/replay/sink.h"
#include "base/table.h"

/* Huge pages are numbered in units of this size, whatever their own. */
#define HUGE_PAGE_SHIFT 21

typedef struct {
    double bytes;
    double unpinned_bytes;
    double inherited_samples;
    double remote_cost;
} ToucherCell;

typedef struct {
    double touched_bytes;
    double resident_bytes;
} NodeCell;

typedef struct {
    float samples[SITE_PARTS];
    float touched_bytes[SITE_PARTS];
} NodePartsCell;

/* The comments give each table's key and its value. */
typedef enum {
    CELLS_USERS,         /* owner, location -> Weight */
    CELLS_THREADS,       /* owner, thread -> BriefWeight */
    CELLS_MATRIX,        /* owner, CPU node, page node -> Weight */
    CELLS_THREAD_MATRIX, /* thread, CPU node, page node -> Weight */
    CELLS_POLICIES,      /* owner, policy -> Weight */
    CELLS_FIELDS,        /* owner, field -> Weight */
    CELLS_DISPLACEMENTS, /* owner, policy, two pairs from key_pair() -> Weight */
    CELLS_BINS,          /* owner, bin -> BriefWeight */
    CELLS_HUGE_PAGES,    /* owner, page store, page, CPU node -> Weight */
    CELLS_TOUCHERS,      /* owner, location, thread, node -> ToucherCell */
    CELLS_NODES,         /* owner, node -> NodeCell */
    CELLS_PART_CARRIES,  /* owner, thread -> double[SITE_PARTS] */
    CELLS_THREAD_PARTS,  /* owner, thread -> uint8_t[SITE_PARTS]; see thread_parts.h */
    CELLS_NODE_PARTS,    /* owner, node -> NodePartsCell */
    CELLS_COUNT
} CellKind;

/* A displacement has the CPU's node with the page's, and the toucher's node with the page shift. */
static inline uint32_t key_pair(uint16_t low, uint16_t high)
{
    return low | (uint32_t)high << 16;
}

Table cells_make(CellKind which, size_t *usage);

/* The samples of a batch that have a data address. */
typedef struct {
    size_t count;
    const Access *at[ACCESS_BATCH];
} Addressed;

/* The samples of a batch that lie in a part of a block, each with its key and its cell. */
typedef struct {
    size_t count;
    Key keys[ACCESS_BATCH];
    uint8_t parts[ACCESS_BATCH];
    void *cells[ACCESS_BATCH];
} PartCells;

void cells_find_parts(Table *table, const Key *keys, const Addressed *batch, PartCells *found);

/* Adds each sample to the Weight, or the BriefWeight, with its key. */
void cells_add_weights(Table *table, const Key *keys, const Addressed *batch);
void cells_add_brief_weights(Table *table, const Key *keys, const Addressed *batch);
