/* Samples go through each stage a few dozen at a time, so that their cache misses overlap. */
#pragma once

#include "analysis/replay/state.h"

enum { LANES = RANGE_MAP_MAX_LANES };
G_STATIC_ASSERT(LANES <= TABLE_MAX_LANES);

/* A sample with a data address that passed the filters. */
typedef struct {
    const Sample *sample;
    Thread *thread;
    LocationTally *location;
    PageStore store;
    uint32_t cpu;
    uint32_t policy;
    uint32_t page_shift;
    uint64_t offset; /* in its block */
    const PageHistory *history;
    Access access;
} Lane;

static inline void observe_access(const Analysis *analysis, const Access *access)
{
    const AnalysisObserver *observer = &analysis->options.observer;
    if (observer->on_sample)
        observer->on_sample(observer->context, access);
}

/* Adds judged samples to every counter and cross table. */
void lanes_count(Analysis *analysis, const Lane *lanes, size_t used);
