#include "tests/unit/collector/sampler/harvest.h"

#include "tests/support/unit.h"

Harvest *harvest_new(GBytes *layout)
{
    Harvest *harvest = g_new0(Harvest, 1);
    harvest->samples = g_array_new(false, false, sizeof(Sample));
    harvest->touches = g_array_new(false, false, sizeof(Touch));
    harvest->sequencer = sequencer_new();
    harvest->log = record_log_new();
    SampleDecoderOptions options = {.task_events = true,
                                    .samples = harvest->samples,
                                    .touches = harvest->touches,
                                    .events = harvest->sequencer};
    harvest->decoder = sample_decoder_new(layout, &options, NULL);
    require(harvest->decoder);
    g_bytes_unref(layout);
    return harvest;
}

static void take(void *context, const RawRecord *record)
{
    Harvest *harvest = context;
    if (!harvest->only_pid || record->pid == harvest->only_pid || record->kind == RAW_BROADCAST)
        sample_decoder_feed(harvest->decoder, record->bytes, record->size);
}

void harvest_drain(Harvest *harvest, Sampler *sampler)
{
    sampler_drain(sampler, take, harvest);
}

GPtrArray *harvest_events(Harvest *harvest, Np__Event__WhatCase what)
{
    RecordSink sink = record_log_sink(harvest->log);
    require(sequencer_flush(harvest->sequencer, UINT64_MAX, &sink, NULL));
    GArray *all = harvest->log->records[RECORD_EVENT];
    GPtrArray *found = g_ptr_array_new();
    for (size_t i = 0; i < all->len; i++) {
        if (g_array_index(all, Np__Event *, i)->what_case == what)
            g_ptr_array_add(found, g_array_index(all, Np__Event *, i));
    }
    return found;
}

uint64_t harvest_losses(Harvest *harvest, Np__Loss__What what)
{
    g_autoptr(GPtrArray) events = harvest_events(harvest, NP__EVENT__WHAT_LOSS);
    uint64_t count = 0;
    for (size_t i = 0; i < events->len; i++) {
        const Np__Event *event = events->pdata[i];
        count += event->loss->what == what ? event->loss->count : 0;
    }
    return count;
}

void harvest_free(Harvest *harvest)
{
    sample_decoder_free(harvest->decoder);
    sequencer_free(harvest->sequencer);
    record_log_free(harvest->log);
    g_array_unref(harvest->samples);
    g_array_unref(harvest->touches);
    g_free(harvest);
}
