/* Counts by time in a fixed number of bins, which widen as the recording grows. */
#pragma once

#include "analysis/tally/cells.h"

#define TIMELINE_MAX_BINS 128

typedef struct {
    Weight weight;
    double taken;
    double places[PLACE_COUNT];
    double first_touch_bytes;
    double migrated_pages;
} TimelineBin;

typedef struct {
    uint64_t bin_ns;
    TimelineBin bins[TIMELINE_MAX_BINS];
} Timeline;

void timeline_init(Timeline *timeline);
void timeline_bin_add(TimelineBin *sum, const TimelineBin *part);

/* Doubles the width of the bins until it is at least `bin_ns`. `cells` is CELLS_BINS. */
void timeline_widen(Timeline *timeline, Table *cells, uint64_t bin_ns);

/* The bin of a time. The bins widen first if it lies beyond the last. */
uint32_t timeline_bin(Timeline *timeline, Table *cells, uint64_t time_ns);
