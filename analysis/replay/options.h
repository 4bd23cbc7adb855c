/* What to analyse, and in how much detail. */
#pragma once

#include <glib.h>

#include "analysis/replay/sink.h"
#include "proto/batch.h"

/* The parts of a model that cost time or memory. Their lists are empty unless asked for. */
typedef enum {
    DETAIL_TIMELINE = 1 << 0,
    DETAIL_PARTS = 1 << 1,
    DETAIL_CACHE_LINES = 1 << 2,
    DETAIL_HUGE_PAGES = 1 << 3,
    DETAIL_PLACED = 1 << 4,
    DETAIL_FIELDS = 1 << 5,
    DETAIL_SITE_BINS = 1 << 6, /* needs DETAIL_TIMELINE */
    DETAIL_ALL = (1 << 7) - 1,
} ModelDetail;

/* Sees all that passes the filters, for cross tables that the model lacks. It is called on a thread
 * of the analysis. Samples keep their order, and so do touches. */
typedef struct {
    /* Gets at most ACCESS_BATCH at a time. */
    void (*on_samples)(void *context, const Access *const *accesses, size_t count);
    void (*on_touch)(void *context, const FirstTouch *touch);
    void *context;
    /* A touch that changes its owner gets the start of the slice of this length in which the page
     * was touched. 0 where its time is of no interest. */
    uint64_t slice_ns;
    bool runs_alone; /* nothing else is counted, and there is no model */
} AnalysisObserver;

#define DEFAULT_MEMORY_LIMIT ((size_t)8 << 30)

/* Start from {0}. What it points to must outlive the analysis. */
typedef struct {
    unsigned details; /* ModelDetail bits */

    GRegex *skip_frames; /* functions that are not the allocation site, beside the built-in ones */
    bool keep_wrappers;  /* the site is the user's innermost frame, even in a wrapper */
    bool split_stacks;   /* one site for each call path */

    /* Filters, on samples and first touches. */
    uint64_t from_ns;
    uint64_t until_ns; /* 0 for the end */
    const uint32_t *tids;
    size_t tid_count;
    GRegex *thread_name; /* a thread passes by its id or by its name */
    GRegex *module;
    GRegex *function;
    const char *filter_text;

    bool overrides_hbm; /* of the nodes without CPUs, just these are HBM */
    const uint32_t *hbm_nodes;
    size_t hbm_node_count;

    const Np__Topology *emulated; /* predict the placement on this machine */
    uint32_t ranks_per_node;      /* of that machine; 0 spreads each profile over all nodes */

    /* The stage that the loader reads through, which gives older profiles the roles of their code
     * and the kinds of their mappings. NULL for none. */
    RecordSink (*classify)(const RecordSink *next);

    AnalysisObserver observer;
    bool merges_profiles; /* set by the loader */
    uint32_t profile;     /* what the observer is told; the loader counts it up */
    /* With so many threads, a new one takes over the entry of a short one that has ended. */
    size_t thread_limit; /* 0 for 16,384 */
    size_t memory_limit; /* in bytes; 0 for the default */
} AnalysisOptions;
