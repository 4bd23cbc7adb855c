/* Turns the records of one recording into a model, without any I/O. */
#pragma once

#include "analysis/model/model.h"
#include "analysis/replay/access.h"
#include "proto/batch.h"

/* Start from {0}. What it points to must outlive the analysis. */
typedef struct {
    unsigned details; /* ModelDetail bits */

    GRegex *skip_frames; /* functions that are not the allocation site, beside the built-in ones */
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

    /* The stage that the loader reads through, which gives older profiles the roles of their code
     * and the kinds of their mappings. NULL for none. */
    RecordSink (*classify)(const RecordSink *next);

    AnalysisObserver observer;
    uint32_t profile;    /* what the observer is told; the loader counts it up */
    size_t memory_limit; /* in bytes; 0 for 8 GiB */
} AnalysisOptions;

typedef struct Analysis Analysis;

Analysis *analysis_new(const AnalysisOptions *options);

/* A prediction needs to know the threads beforehand: with `emulated`, give this sink every batch
 * first. */
RecordSink analysis_preview_sink(Analysis *analysis);

/* Takes any ids, enums, sizes and times, and fails only past a limit on memory. Symbols may come
 * after the records that use them. */
RecordSink analysis_sink(Analysis *analysis);

/* The model of the records so far. More may follow. */
Model *analysis_model(Analysis *analysis);

/* Sets counters back to zero and keeps what is known of memory and threads, for a live view. */
void analysis_reset_counters(Analysis *analysis);

/* After the last record: frees what is known of blocks and pages, which a model does not need. */
void analysis_forget_memory(Analysis *analysis);

void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)
