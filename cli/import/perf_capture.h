/* A capture of `perf mem` or `perf c2c`, as the raw records that a recording would give. */
#pragma once

#include "proto/batch.h"

typedef struct PerfCapture PerfCapture;

/* Reads it once through, and refuses one that holds no memory accesses. `name` is for messages. */
PerfCapture *perf_capture_new(GBytes *contents, const char *name, GError **error);

/* Gives all but an End. */
bool perf_capture_read(PerfCapture *capture, const RecordSink *sink, GError **error);

uint64_t perf_capture_end_ns(const PerfCapture *capture);
uint64_t perf_capture_sample_count(const PerfCapture *capture);
bool perf_capture_is_cut(const PerfCapture *capture);

/* A sentence on the samples that the profile does not get, or NULL where it gets all. */
const char *perf_capture_left_out(const PerfCapture *capture);

void perf_capture_free(PerfCapture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfCapture, perf_capture_free)
