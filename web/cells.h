/* A sparse table of sums, which the page gets column by column. */
#pragma once

#include <glib.h>
#include <json.h>

#include "analysis/tally/counters.h"

#define CELL_KEYS 3

typedef struct {
    const char *keys[CELL_KEYS]; /* the names of those in use */
    const char *const *values;   /* ends with NULL; or NULL for every counter and CellExtra */
} CellLayout;

/* What follows the counters in a cell that has them all. */
typedef enum { CELL_TAKEN = COUNTER_COUNT, CELL_P50, CELL_P99, CELL_COUNTERS_WIDTH } CellExtra;

/* The values of a cell that holds a weight. */
typedef enum {
    CELL_SAMPLES,
    CELL_COST,
    CELL_REMOTE_COST,
    CELL_MEMORY_COST,
    CELL_WAITING_COST,
    CELL_UNPLACED_MEMORY_COST,
    CELL_TRAFFIC,
} CellWeight;
extern const char *const cell_weight_names[];

typedef struct {
    uint32_t key[CELL_KEYS];
    uint32_t slice;
} CellKey;

typedef struct Cells Cells;

Cells *cells_new(const CellLayout *layout);

/* The values of a cell, which start at 0. They move when the next cell is added. */
double *cells_at(Cells *cells, CellKey key);

/* Up to TABLE_MAX_LANES calls of cells_at(), whose cache misses overlap. All values are valid. */
void cells_at_many(Cells *cells, const CellKey *keys, size_t count, double **values);

typedef struct {
    Cells *cells;
    CellKey key;
} CellPlace;

/* Fetches cells of any tables side by side, so that cells_at() then finds them in the cache. */
void cells_prefetch(const CellPlace *places, size_t count);

/* Both have the same layout. */
void cells_add(Cells *sum, const Cells *part);

/* Sums over all keys but the slice. Both have the same values. */
void cells_add_by_slice(Cells *sum, const Cells *part);

/* The latency quantiles come along, so a cell takes no more than one of these. */
void cell_set_counters(double *cell, const Counters *counters);
void cell_add_weight(double *cell, const Weight *weight);

/* The Table of app/profile.ts. */
json_object *cells_to_json(const Cells *cells);

void cells_free(Cells *cells);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cells, cells_free)
