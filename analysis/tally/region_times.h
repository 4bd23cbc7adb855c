/* How often a marked region was visited, and for how long. */
#pragma once

#include <glib.h>

#include "analysis/replay/sink.h"

typedef struct {
    uint32_t thread; /* in Model.threads, once it is merged */
    uint64_t begin_ns;
    uint64_t end_ns;
} RegionVisit;

/* Start from {0}. */
typedef struct {
    double count;
    double unfinished;
    double mean_ns;
    double squared_deviations;
    double min_ns;
    double max_ns;
    GArray *visits; /* the first 10,000 RegionVisit, where they are kept; NULL for none */
} RegionTimes;

void region_times_count(RegionTimes *times, const RegionExit *left);

/* The bytes that this takes are added to `usage`. */
void region_times_keep_visit(RegionTimes *times, RegionVisit visit, size_t *usage);

/* The part's thread ids count from `first_thread` in the sum. */
void region_times_add(RegionTimes *sum, const RegionTimes *part, uint32_t first_thread,
                      size_t *usage);

void region_times_clear(RegionTimes *times);
