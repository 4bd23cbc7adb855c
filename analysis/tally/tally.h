/* Sums what a replay emits, by the replay's ids. It never looks into the replay. */
#pragma once

#include "analysis/replay/options.h"
#include "analysis/replay/thread.h"
#include "analysis/tally/cache_lines.h"
#include "analysis/tally/counters.h"
#include "analysis/tally/jumps.h"
#include "analysis/tally/region_times.h"
#include "analysis/tally/revisits.h"
#include "analysis/tally/stays.h"
#include "analysis/tally/time_sums.h"
#include "analysis/tally/timeline.h"

typedef struct {
    Counters counters;
    Revisits revisits;
    Jumps jumps;
} OwnerSums;

typedef struct {
    Counters counters;
    double unaddressed;
} LocationSums;

typedef struct {
    double taken;
    double taken_by_binding[BINDING_FREE + 1];
    Stays stays;
    uint64_t last_page; /* for visit_log_add() */
    Counters counters;
} ThreadSums;

/* One item for each id that has counted something. */
typedef struct {
    Pool pool;
    GPtrArray *items;
} SumsById;

typedef struct Tally {
    unsigned details;
    size_t usage;         /* about the bytes that it takes, without the next */
    size_t usage_of_uses; /* those of the tables that tally_add_uses() fills */
    SumsById owners;      /* OwnerSums */
    SumsById locations;   /* LocationSums */
    SumsById placed;      /* Counters of the samples on the pages that a location touched first */
    SumsById threads;     /* ThreadSums */
    SumsById regions;     /* RegionTimes */
    SumsById region_sets; /* Counters */
    Table cells[CELLS_COUNT];
    Timeline timeline;
    TimeSums time;
    CacheLines *cache_lines; /* NULL without DETAIL_CACHE_LINES */
    VisitLog *visit_log;     /* NULL without DETAIL_HUGE_PAGES */
    JumpFinder *jump_finder; /* NULL without DETAIL_PARTS */
    double lost[NP__LOSS__WHAT__THINNED + 1];
    double agent_samples;
    double
        unknown_element_cost; /* the unplaced memory cost of samples whose array alone is known */
    double migrated_pages;
    double balancer_migrated_pages;
} Tally;

/* `details` holds ModelDetail bits. */
Tally *tally_new(unsigned details);

/* Each sample goes to both of these, at most ACCESS_BATCH at a time. The second may run in a thread
 * of its own. */
void tally_add_accesses(Tally *tally, const Access *accesses, size_t count);
void tally_add_uses(Tally *tally, const Access *accesses, size_t count);
bool cells_are_of_uses(CellKind which);

void tally_add_event(Tally *tally, const ReplayEvent *event);

void tally_free(Tally *tally);

/* NULL where nothing has counted. */
static inline void *sums_find(const SumsById *sums, uint32_t id)
{
    return id < sums->items->len ? sums->items->pdata[id] : NULL;
}

void *sums_add(SumsById *sums, uint32_t id);

static inline void *sums_get(SumsById *sums, uint32_t id)
{
    void *item = sums_find(sums, id);
    return item ? item : sums_add(sums, id);
}

static inline TimelineBin *tally_bin(Tally *tally, uint64_t time_ns)
{
    uint32_t bin = timeline_bin(&tally->timeline, &tally->cells[CELLS_BINS], time_ns);
    return &tally->timeline.bins[bin];
}
