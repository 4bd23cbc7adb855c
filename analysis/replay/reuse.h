/* Infers from the timer's samples whether data was in a cache, by how often a thread comes back to
 * it. docs/time.md explains the reasoning. */
#pragma once

#include "analysis/replay/access.h"
#include "proto/profile.pb-c.h"

typedef struct ReuseTracker ReuseTracker;

/* The cache that one thread can count on, or 0 where the machine's caches are unknown. */
uint64_t reuse_cache_bytes(const Np__Machine *machine);

ReuseTracker *reuse_tracker_new(uint64_t cache_bytes);

/* Takes each sample with a data address, in time order. */
bool reuse_tracker_is_cached(ReuseTracker *tracker, const Access *access, double period_ns);

void reuse_tracker_free(ReuseTracker *tracker);
