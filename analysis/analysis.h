/* Turns the records of one recording into a model, without any I/O. It joins a Replay, which
 * judges each record, to a Tally, which sums the results. */
#pragma once

#include "analysis/model/merger.h"
#include "proto/batch.h"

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

/* Adds the records to a model of several profiles; see merger_add(). No more may follow. */
bool analysis_merge(Analysis *analysis, Merger *merger, const char *path, const char *damage,
                    GError **error);

/* Waits until an observer that runs alone has seen the records so far. */
void analysis_wait(Analysis *analysis);

/* Sets counters back to zero and keeps what is known of memory and threads, for a live view. */
void analysis_reset_counters(Analysis *analysis);

/* After the last record: frees what is known of blocks and pages, which a model does not need. */
void analysis_forget_memory(Analysis *analysis);

void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)
