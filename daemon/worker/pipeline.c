#include "daemon/worker/pipeline.h"

#include "base/clock.h"
#include "collector/bpf/probe_decoder.h"
#include "collector/placement/page_abilities.h"
#include "collector/placement/replaced_pages.h"
#include "collector/sampler/sample_decoder.h"
#include "daemon/worker/process_set.h"
#include "proto/message.h"
#include "proto/samplers.h"
#include "proto/thinning.h"

#define PLACE_AT_ONCE 4096
#define ROOM_FOR_SAMPLES_BYTES ((size_t)4 << 20) /* among the replies that wait for the client */

struct Pipeline {
    FeedSetup setup;
    Outbox *outbox;
    Sequencer *sequencer;
    ProcessSet *processes;
    SampleDecoder *sample_decoder;
    ProbeDecoder *probe_decoder;
    GArray *samples; /* decoded, and yet to be placed */
    GArray *touches;
    double weight;
    uint64_t start_ns; /* 0 until the client has been told */
    uint64_t watermark_ns;
    GRand *random;
    FeedLoss loss; /* since the last batch */
    bool is_timer;
    bool is_scanning;
    bool has_ended;
};

static void add_coverage(Pipeline *pipeline)
{
    Np__Coverage__Quality histories = pipeline->setup.has_probes
                                          ? NP__COVERAGE__QUALITY__EXACT
                                          : NP__COVERAGE__QUALITY__APPROXIMATE;
    Np__Coverage coverage = NP__COVERAGE__INIT;
    coverage.first_touches = coverage.affinity = coverage.policy = histories;
    if (pipeline->setup.has_probes)
        coverage.migrations = NP__COVERAGE__QUALITY__EXACT;
    if (pipeline->setup.sees_frames || can_use_move_pages(NULL))
        coverage.placement = NP__COVERAGE__QUALITY__EXACT;
    Np__Catalog catalog = NP__CATALOG__INIT;
    catalog.coverage = &coverage;
    sequencer_add_catalog(pipeline->sequencer, &catalog);
}

Pipeline *pipeline_new(const FeedSetup *setup, Opener *opener, Outbox *outbox)
{
    Pipeline *pipeline = g_new0(Pipeline, 1);
    pipeline->setup = *setup;
    pipeline->outbox = outbox;
    pipeline->sequencer = sequencer_new();
    pipeline->processes = process_set_new(opener, !setup->has_probes, pipeline->sequencer);
    pipeline->probe_decoder = probe_decoder_new(pipeline->sequencer);
    pipeline->samples = g_array_new(false, false, sizeof(Sample));
    pipeline->touches = g_array_new(false, false, sizeof(Touch));
    pipeline->weight = 1;
    pipeline->random = g_rand_new();
    add_coverage(pipeline);
    return pipeline;
}

static void place_samples(Pipeline *pipeline, Sample *samples, size_t count)
{
    process_set_place_samples(pipeline->processes, samples, count, pipeline->is_timer);
    const GArray *touches = probe_decoder_touches(pipeline->probe_decoder);
    replaced_pages_unplace(samples, count, (const Touch *)(void *)touches->data, touches->len);
    sequencer_add_samples(pipeline->sequencer, samples, count);
}

static void place(Pipeline *pipeline)
{
    Sample *samples = (Sample *)(void *)pipeline->samples->data;
    size_t count = pipeline->samples->len;
    for (size_t i = 0; pipeline->weight != 1 && i < count; i++)
        samples[i].period = thinning_weighted(samples[i].period, pipeline->weight);
    double share = thinning_share_for_queue((double)outbox_waiting_bytes(pipeline->outbox) /
                                            ROOM_FOR_SAMPLES_BYTES);
    size_t kept = thinning_apply(samples, count, share, pipeline->random);
    if (share > 0)
        pipeline->loss.thinned += count - kept;
    else
        pipeline->loss.samples += count;
    if (kept > 0)
        place_samples(pipeline, samples, kept);
    process_set_place_touches(pipeline->processes, (Touch *)(void *)pipeline->touches->data,
                              pipeline->touches->len);
    g_array_set_size(pipeline->samples, 0);
    g_array_set_size(pipeline->touches, 0);
}

static void add_loss(Pipeline *pipeline, Np__Loss__What what, uint64_t count)
{
    if (count > 0)
        sequencer_add_loss(pipeline->sequencer, pipeline->watermark_ns, what, count);
}

static void add_losses(Pipeline *pipeline, const FeedLoss *loss)
{
    add_loss(pipeline, NP__LOSS__WHAT__SAMPLES, loss->samples);
    add_loss(pipeline, NP__LOSS__WHAT__KERNEL_EVENTS, loss->events);
    add_loss(pipeline, NP__LOSS__WHAT__THINNED, loss->thinned);
    add_loss(pipeline, NP__LOSS__WHAT__PROCESSES, loss->processes);
}

static void flush(Pipeline *pipeline, uint64_t watermark_ns)
{
    place(pipeline);
    add_losses(pipeline, &pipeline->loss);
    pipeline->loss = (FeedLoss){0};
    probe_decoder_flush(pipeline->probe_decoder);
    pipeline->watermark_ns = MAX(pipeline->watermark_ns, watermark_ns);
    RecordSink sink = outbox_sink(pipeline->outbox);
    sequencer_flush(pipeline->sequencer, pipeline->watermark_ns, &sink, NULL);
}

static void finish(Pipeline *pipeline, const Np__Finished *finished)
{
    Np__Refusal refusal = NP__REFUSAL__INIT;
    Np__Reply reply = NP__REPLY__INIT;
    if (pipeline->start_ns) {
        if (pipeline->is_scanning)
            sequencer_add_note(pipeline->sequencer, "snapshot-unfinished",
                               "The recording ended before all older pages had been located.", 0);
        flush(pipeline, UINT64_MAX);
        reply.what_case = NP__REPLY__WHAT_FINISHED;
        reply.finished = (Np__Finished *)finished;
    } else {
        refusal.message = finished->reason;
        reply.what_case = NP__REPLY__WHAT_REFUSAL;
        reply.refusal = &refusal;
    }
    outbox_put(pipeline->outbox, &reply);
    pipeline->has_ended = true;
}

void pipeline_fail(Pipeline *pipeline, const char *reason)
{
    Np__Finished finished = NP__FINISHED__INIT;
    finished.time_ns = clock_now_ns();
    finished.reason = (char *)reason;
    finished.failed = true;
    finish(pipeline, &finished);
}

static void take_end(Pipeline *pipeline, const FeedEntry *entry, const void *payload)
{
    Np__Finished *finished = np__finished__unpack(NULL, entry->size, payload);
    if (!finished) {
        pipeline_fail(pipeline, "the supervisor's last message could not be read");
        return;
    }
    finished->cpu_ns += clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    finish(pipeline, finished);
    np__finished__free_unpacked(finished, NULL);
}

static void take_layout(Pipeline *pipeline, const FeedEntry *entry, const void *payload)
{
    g_autoptr(GBytes) layout = g_bytes_new(payload, entry->size);
    SampleDecoderOptions options = {.code = process_set_code_reader(pipeline->processes),
                                    .task_events = !pipeline->setup.has_probes,
                                    .clock_samples = pipeline->setup.wants_clock_samples,
                                    .samples = pipeline->samples,
                                    .touches = pipeline->touches,
                                    .events = pipeline->sequencer};
    g_autoptr(GError) error = NULL;
    pipeline->sample_decoder = sample_decoder_new(layout, &options, &error);
    if (!pipeline->sample_decoder)
        pipeline_fail(pipeline, error->message);
}

static void take_catalog(Pipeline *pipeline, const FeedEntry *entry, const void *payload)
{
    Np__Catalog *catalog = np__catalog__unpack(NULL, entry->size, payload);
    if (catalog->sampling)
        pipeline->is_timer = !sampling_is_hardware(catalog->sampling);
    sequencer_add_catalog(pipeline->sequencer, catalog);
    np__catalog__free_unpacked(catalog, NULL);
}

static void take_started(Pipeline *pipeline, uint64_t time_ns)
{
    Np__Started started = NP__STARTED__INIT;
    started.time_ns = pipeline->start_ns = pipeline->watermark_ns = time_ns;
    Np__Reply reply = NP__REPLY__INIT;
    reply.what_case = NP__REPLY__WHAT_STARTED;
    reply.started = &started;
    outbox_put(pipeline->outbox, &reply);
    flush(pipeline, time_ns);
}

/* Each of these changes what the samples that follow mean. */
static void take_change(Pipeline *pipeline, const FeedEntry *entry, const void *payload)
{
    pid_t pid = (pid_t)entry->pid;
    place(pipeline);
    if (entry->kind == FEED_WEIGHT) {
        pipeline->weight = *(const double *)payload;
    } else if (entry->kind == FEED_PROCESS) {
        ProcessOrigin origin = *(const ProcessOrigin *)payload;
        process_set_add(pipeline->processes, pid, origin, entry->time_ns);
        pipeline->is_scanning |= origin == PROCESS_EXISTED;
    } else if (entry->kind == FEED_EXEC) {
        process_set_exec(pipeline->processes, pid, entry->time_ns);
    } else {
        process_set_remove(pipeline->processes, pid);
    }
}

void pipeline_take(Pipeline *pipeline, const FeedEntry *entry, const void *payload)
{
    switch ((FeedKind)entry->kind) {
    case FEED_SAMPLER_RECORD:
        sample_decoder_feed(pipeline->sample_decoder, payload, entry->size);
        if (pipeline->samples->len + pipeline->touches->len >= PLACE_AT_ONCE)
            place(pipeline);
        break;
    case FEED_PROBE_RECORD:
        probe_decoder_feed(pipeline->probe_decoder, payload, entry->size);
        break;
    case FEED_WATERMARK:
        flush(pipeline, entry->time_ns);
        outbox_send(pipeline->outbox, SIZE_MAX);
        pipeline_tick(pipeline);
        break;
    case FEED_LOSS:
        add_losses(pipeline, payload);
        break;
    case FEED_WEIGHT:
    case FEED_PROCESS:
    case FEED_EXEC:
    case FEED_PROCESS_END:
        take_change(pipeline, entry, payload);
        break;
    case FEED_LAYOUT:
        take_layout(pipeline, entry, payload);
        break;
    case FEED_CATALOG:
        take_catalog(pipeline, entry, payload);
        break;
    case FEED_STARTED:
        take_started(pipeline, entry->time_ns);
        break;
    case FEED_END:
        take_end(pipeline, entry, payload);
        break;
    case FEED_SETUP:
        break;
    }
}

bool pipeline_is_scanning(const Pipeline *pipeline)
{
    return pipeline->is_scanning;
}

void pipeline_tick(Pipeline *pipeline)
{
    pipeline->is_scanning = process_set_tick(pipeline->processes);
}

bool pipeline_has_ended(const Pipeline *pipeline)
{
    return pipeline->has_ended;
}

void pipeline_free(Pipeline *pipeline)
{
    if (!pipeline)
        return;
    g_clear_pointer(&pipeline->sample_decoder, sample_decoder_free);
    probe_decoder_free(pipeline->probe_decoder);
    process_set_free(pipeline->processes);
    sequencer_free(pipeline->sequencer);
    g_array_unref(pipeline->samples);
    g_array_unref(pipeline->touches);
    g_rand_free(pipeline->random);
    g_free(pipeline);
}
