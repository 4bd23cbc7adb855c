/* The page's tables, of which app/profile.ts has the other side. */
#pragma once

#include "analysis/model/model.h"
#include "web/cells.h"

typedef enum { RUN_SITES, RUN_LINES, RUN_THREADS, RUN_TRAFFIC, RUN_USES } RunTable;
typedef enum {
    SITE_TOUCHES,
    SITE_STACKS,
    SITE_THREADS,
    SITE_TRAFFIC,
    SITE_MAP,
    SITE_HOMES
} SiteTable;
typedef enum { ROUTINE_LOCATIONS } RoutineTable;

/* The values of SITE_TOUCHES and SITE_HOMES. */
enum { TOUCHES_BYTES, TOUCHES_UNPINNED_BYTES, TOUCHES_INHERITED_SAMPLES };
enum { HOMES_SAMPLES, HOMES_TOUCHED_BYTES };

#define MAX_TABLES 6

typedef struct {
    const char *name; /* NULL ends a list */
    CellLayout layout;
} TableInfo;

extern const TableInfo run_tables[], site_tables[], routine_tables[];

typedef struct {
    const TableInfo *info;
    Cells *cells[MAX_TABLES];
} Tables;

Tables *tables_new(const TableInfo *info);

/* For the whole run. RUN_USES stays empty, since the model cannot tell its unplaced cost. */
Tables *tables_of_model(const Model *model);
Tables *tables_of_site(const ModelSite *site);

/* JSON's null for NULL. */
json_object *tables_to_json(const Tables *tables);

void tables_free(Tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tables, tables_free)

bool counters_are_empty(const Counters *counters);
