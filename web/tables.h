/* The page's tables, of which app/profile.ts has the other side. */
#pragma once

#include "analysis/model/model.h"
#include "web/cells.h"

typedef enum {
    RUN_SITES,
    RUN_LINES,
    RUN_THREADS,
    RUN_TRAFFIC,
    RUN_USES,
    RUN_STAYS,
    RUN_TABLE_COUNT
} RunTable;
typedef enum {
    SITE_TOUCHES,
    SITE_STACKS,
    SITE_THREADS,
    SITE_TRAFFIC,
    SITE_MAP,
    SITE_HOMES
} SiteTable;
typedef enum { ROUTINE_LOCATIONS } RoutineTable;

/* The values of RUN_STAYS, SITE_TOUCHES and SITE_HOMES. A move is from one sample to the next, and
 * an opening move is one to the first sample of a slice. STAYS_BINDING + a Binding counts samples.
 */
enum { STAYS_MOVES, STAYS_OPENING_MOVE, STAYS_LAST_NODE, STAYS_BINDING };
enum { TOUCHES_BYTES, TOUCHES_UNPINNED_BYTES, TOUCHES_INHERITED_SAMPLES, TOUCHES_REMOTE_COST };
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

/* For the whole run. RUN_STAYS stays empty, since the model's threads have the answers. */
Tables *tables_of_model(const Model *model);
Tables *tables_of_site(const ModelSite *site);

/* JSON's null for NULL. */
json_object *tables_to_json(const Tables *tables);

void tables_free(Tables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tables, tables_free)

bool counters_are_empty(const Counters *counters);
