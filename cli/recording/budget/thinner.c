#include "cli/recording/budget/thinner.h"

#include <math.h>
#include <string.h>

#include "cli/recording/budget/event_sums.h"
#include "cli/recording/budget/transients.h"
#include "proto/message.h"
#include "proto/sequencer.h"
#include "proto/thinning.h"

#define WINDOW_MAX_RECORDS 262144

struct Thinner {
    RecordSink next;
    uint32_t one_in; /* 0 while it changes nothing */
    uint64_t window_ns;
    GRand *random;
    Transients *transients;
    GArray *window; /* WindowRecord */
    bool has_memory_records;
    uint64_t samples_to_skip;
    uint64_t skipped_samples; /* in this window */
    uint64_t watermark_ns;
    uint64_t flushed_ns;
    Sequencer *out;
    uint64_t record_count;
};

Thinner *thinner_new(RecordSink next)
{
    Thinner *thinner = g_new0(Thinner, 1);
    thinner->next = next;
    thinner->random = g_rand_new();
    thinner->transients = transients_new();
    thinner->window = g_array_new(false, false, sizeof(WindowRecord));
    thinner->out = sequencer_new();
    return thinner;
}

/* The same as drawing a lot for each sample, at a cost that follows the kept ones only. */
static void draw_samples_to_skip(Thinner *thinner)
{
    double draw = log(1 - g_rand_double(thinner->random));
    thinner->samples_to_skip =
        thinner->one_in > 1 ? (uint64_t)(draw / log1p(-1.0 / thinner->one_in)) : 0;
}

void thinner_set(Thinner *thinner, uint32_t one_in, uint64_t window_ns)
{
    thinner->one_in = one_in;
    thinner->window_ns = window_ns;
    draw_samples_to_skip(thinner);
}

static bool hand_on_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    const Thinner *thinner = context;
    return thinner->next.catalog(thinner->next.context, catalog, error);
}

static bool hand_on_batch(void *context, const Batch *batch, GError **error)
{
    Thinner *thinner = context;
    thinner->record_count +=
        batch->count[RECORD_SAMPLE] + batch->count[RECORD_TOUCH] + batch->count[RECORD_BLOCK];
    Batch marked = *batch;
    marked.watermark_ns = thinner->flushed_ns = MAX(thinner->flushed_ns, batch->watermark_ns);
    return thinner->next.batch(thinner->next.context, &marked, error);
}

static void add_to_output(Sequencer *out, const WindowRecord *record)
{
    if (record->kind == RECORD_SAMPLE)
        sequencer_add_samples(out, &record->sample, 1);
    else if (record->kind == RECORD_TOUCH)
        sequencer_add_touch(out, &record->touch);
    else if (record->kind == RECORD_BLOCK)
        sequencer_add_block(out, &record->block);
    else if (record->kind == RECORD_PAGE_RUN)
        sequencer_add_page_run(out, &record->page_run);
    else if (record->kind == RECORD_MARK)
        sequencer_add_mark(out, &record->mark);
    else
        sequencer_add_event(out, record->event);
}

static Window window_of(const Thinner *thinner)
{
    return (Window){(WindowRecord *)(void *)thinner->window->data, thinner->window->len};
}

static void empty_window(Thinner *thinner)
{
    Window window = window_of(thinner);
    for (size_t i = 0; i < window.count; i++) {
        if (window.at[i].kind == RECORD_EVENT)
            message_free(window.at[i].event);
    }
    g_array_set_size(thinner->window, 0);
    thinner->has_memory_records = false;
    thinner->skipped_samples = 0;
}

bool thinner_flush(Thinner *thinner, GError **error)
{
    Window window = window_of(thinner);
    event_sums_join(window);
    if (thinner->has_memory_records)
        transients_thin(thinner->transients, window, thinner->one_in, thinner->random);
    for (size_t i = 0; i < window.count; i++) {
        if (!window.at[i].is_dropped)
            add_to_output(thinner->out, &window.at[i]);
    }
    if (thinner->skipped_samples > 0)
        sequencer_add_loss(thinner->out, thinner->watermark_ns, NP__LOSS__WHAT__THINNED,
                           thinner->skipped_samples);
    empty_window(thinner);
    RecordSink sink = {hand_on_catalog, hand_on_batch, thinner};
    return sequencer_flush(thinner->out, UINT64_MAX, &sink, error);
}

static void take_samples(Thinner *thinner, const Sample *samples, size_t count)
{
    while (thinner->samples_to_skip < count) {
        WindowRecord record = {RECORD_SAMPLE, .sample = samples[thinner->samples_to_skip]};
        record.sample.period = thinning_weighted(record.sample.period, thinner->one_in);
        g_array_append_val(thinner->window, record);
        thinner->skipped_samples += thinner->samples_to_skip;
        samples += thinner->samples_to_skip + 1;
        count -= thinner->samples_to_skip + 1;
        draw_samples_to_skip(thinner);
    }
    thinner->samples_to_skip -= count;
    thinner->skipped_samples += count;
}

static void take_record(Thinner *thinner, const Batch *batch, RecordKind kind, size_t index)
{
    WindowRecord record = {kind};
    if (kind == RECORD_EVENT)
        record.event = message_copy(&batch->events[index]->base);
    else
        memcpy(&record.sample, (const char *)batch->rows[kind] + index * record_size(kind),
               record_size(kind));
    g_array_append_val(thinner->window, record);
    thinner->has_memory_records |=
        kind != RECORD_EVENT || record.event->what_case == NP__EVENT__WHAT_UNMAPPING;
}

static bool take_batch(void *context, const Batch *batch, GError **error)
{
    Thinner *thinner = context;
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++)
        transients_observe(thinner->transients, batch->events[i]);
    thinner->watermark_ns = MAX(thinner->watermark_ns, batch->watermark_ns);
    if (thinner->one_in == 0)
        return hand_on_batch(thinner, batch, error);
    for (BatchCursor run = {0}; batch_next_run(batch, &run);) {
        if (run.kind == RECORD_SAMPLE)
            take_samples(thinner, batch->samples + run.begin, run.end - run.begin);
        for (size_t i = run.begin; run.kind != RECORD_SAMPLE && i < run.end; i++)
            take_record(thinner, batch, run.kind, i);
    }
    bool is_due = thinner->window->len >= WINDOW_MAX_RECORDS ||
                  thinner->watermark_ns >= thinner->flushed_ns + thinner->window_ns;
    return !is_due || thinner_flush(thinner, error);
}

RecordSink thinner_sink(Thinner *thinner)
{
    return (RecordSink){hand_on_catalog, take_batch, thinner};
}

uint64_t thinner_record_count(const Thinner *thinner)
{
    return thinner->record_count;
}

void thinner_free(Thinner *thinner)
{
    if (!thinner)
        return;
    empty_window(thinner);
    g_array_unref(thinner->window);
    g_rand_free(thinner->random);
    transients_free(thinner->transients);
    sequencer_free(thinner->out);
    g_free(thinner);
}
