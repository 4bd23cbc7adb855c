/* A sink that keeps all that it is given, for a test to look at. */
#pragma once

#include "proto/batch.h"

typedef struct {
    GPtrArray *catalogs;
    GArray *records[RECORD_KIND_COUNT]; /* events as pointers */
    GArray *watermarks;
    size_t catalogs_after_batches;
} RecordLog;

RecordLog *record_log_new(void);
RecordSink record_log_sink(RecordLog *log);
void record_log_free(RecordLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordLog, record_log_free)
