/* Turns a sampler's raw records into samples and events. It keeps back kernel addresses. */
#pragma once

#include "collector/sampler/timer/access_finder.h"
#include "proto/sequencer.h"

typedef struct {
    CodeReader code;    /* for the timer sampler */
    bool task_events;   /* also starts, exits, execs and renames, where eBPF does not give them */
    bool clock_samples; /* also those of the timer beside a hardware sampler */
    GArray *samples;    /* gains Samples, whose nodes the caller has yet to find */
    GArray *touches;    /* gains approximate Touches, likewise */
    Sequencer *events;  /* gains mappings, losses, notes and task events */
} SampleDecoderOptions;

typedef struct SampleDecoder SampleDecoder;

/* The layout is an array of EventFormat. */
SampleDecoder *sample_decoder_new(GBytes *layout, const SampleDecoderOptions *options,
                                  GError **error);

/* Takes a record from sampler_drain(). One that makes no sense counts as lost. */
void sample_decoder_feed(SampleDecoder *decoder, const void *bytes, size_t size);

/* Takes a record as the kernel wrote it, of the event at that index of the layout. */
void sample_decoder_feed_event(SampleDecoder *decoder, size_t index, const void *bytes,
                               size_t size);

void sample_decoder_free(SampleDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleDecoder, sample_decoder_free)
