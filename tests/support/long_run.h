/* Makes up the recording of a long job on two nodes, whose truth is known by construction.
 *
 * Each thread is pinned to a CPU of its own and sampled once a millisecond. In every step the job
 * allocates scratch.c:10, touches it, uses it for one sample in LONG_RUN_SCRATCH_EVERY, and frees
 * it. The other samples fall on early.c:10 in the first tenth of the run, on late.c:10 in the last,
 * and between them on `arrays` arrays at array_N.c:10. Only late.c:10 is first touched by one
 * thread, so half of its samples are remote, and no others are. */
#pragma once

#include "proto/batch.h"

#define LONG_RUN_SCRATCH_EVERY 16
#define LONG_RUN_SLICE_BYTES (UINT64_C(1) << 20) /* of each array for each thread */
#define LONG_RUN_SCRATCH_BYTES (4 * LONG_RUN_SLICE_BYTES)

typedef struct {
    unsigned threads; /* an even number */
    unsigned arrays;
    unsigned step_ms;
    uint64_t steps;
} LongRun;

/* Gives the sink everything but the End, and returns the time for that. 0 where the sink fails. */
uint64_t long_run_play(const LongRun *run, const RecordSink *sink, GError **error);
