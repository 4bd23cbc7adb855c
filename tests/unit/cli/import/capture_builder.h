/* Builds perf.data files of a made-up machine: CPUs 0 and 1 on nodes 0 and 2, and node 3 without
 * CPUs. Each node has 1 GiB, in that order, but for one block that nodes 2 and 3 share. */
#pragma once

#include "tests/unit/collector/sampler/record_builder.h"

enum { BUILT_PID = 700, BUILT_BLOCK_BYTES = 128 << 20, BUILT_SHARED_BLOCK = 15 };

typedef struct {
    struct perf_event_attr events[3]; /* event i has the id 100 + i */
    size_t event_count;
    const char *architecture;
    bool without_sections;
    GByteArray *data;
} CaptureBuilder;

/* With a leader, loads and stores as on Sapphire Rapids, or with IBS. */
CaptureBuilder *capture_builder_new(bool ibs);

/* The ids, pids and mode may be left out. */
void capture_builder_add_sample(CaptureBuilder *builder, size_t event, RecordFields fields);
void capture_builder_add_record(CaptureBuilder *builder, uint32_t type, const void *body,
                                size_t size, const char *text, uint64_t time_ns);
void capture_builder_end_round(CaptureBuilder *builder);

/* Replaces the data by compressed records that hold at most that many bytes each. */
void capture_builder_compress(CaptureBuilder *builder, size_t piece_bytes);

GBytes *capture_builder_file(const CaptureBuilder *builder);

void capture_builder_free(CaptureBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CaptureBuilder, capture_builder_free)
