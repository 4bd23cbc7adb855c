/* Decodes what a sampler delivers, and keeps it for a test to look at. */
#pragma once

#include "collector/sampler/sample_decoder.h"
#include "collector/sampler/sampler.h"
#include "tests/support/record_log.h"

typedef struct {
    SampleDecoder *decoder;
    GArray *samples;
    GArray *touches;
    Sequencer *sequencer;
    RecordLog *log;
    uint32_t only_pid; /* 0 for all */
} Harvest;

/* Takes the layout. */
Harvest *harvest_new(GBytes *layout);

void harvest_drain(Harvest *harvest, Sampler *sampler);

/* All events so far of one kind, for g_ptr_array_unref(). */
GPtrArray *harvest_events(Harvest *harvest, Np__Event__WhatCase what);

uint64_t harvest_losses(Harvest *harvest, Np__Loss__What what);

static inline const Sample *harvest_sample(const Harvest *harvest, size_t index)
{
    g_assert(index < harvest->samples->len);
    return &g_array_index(harvest->samples, Sample, index);
}

void harvest_free(Harvest *harvest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Harvest, harvest_free)
