/* Follows a recording in time order, keeps track of its threads, blocks and pages, and emits each
 * sample and first touch with its owner and place. It sums nothing. */
#pragma once

#include "analysis/replay/history.h"
#include "analysis/replay/options.h"
#include "proto/batch.h"

typedef struct Replay Replay;

Replay *replay_new(const AnalysisOptions *options, ReplaySink sink);

/* A prediction needs to know the threads beforehand, so it is shown every batch first. */
void replay_preview_catalog(Replay *replay, const Np__Catalog *part);
void replay_preview(Replay *replay, const Batch *batch);

/* These two take any ids, enums, sizes and times. Symbols may come after the records that use
 * them. A batch is left unfinished once the replay takes more than `memory_limit` bytes. */
void replay_add_catalog(Replay *replay, const Np__Catalog *part);
void replay_add_batch(Replay *replay, const Batch *batch, size_t memory_limit);

const RunHistory *replay_history(const Replay *replay);

/* About the bytes that it takes. */
size_t replay_usage(const Replay *replay);

/* After the last record: frees what is known of blocks and pages. The history stays. */
void replay_forget_memory(Replay *replay);

void replay_free(Replay *replay);
