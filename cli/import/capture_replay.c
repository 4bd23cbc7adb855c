#include "cli/import/capture_replay.h"

#include "collector/sampler/perf_record.h"
#include "collector/sampler/sample_decoder.h"

/* Without the ends of rounds nothing bounds the disorder, so past this much we go on regardless. */
enum { MOST_HELD_BYTES = 256 << 20, MOST_HELD_RECORDS = 2 << 20, SAMPLES_AT_A_TIME = 4096 };

typedef struct {
    const PerfFile *file;
    const CaptureEvents *events;
    const CaptureMachine *machine;
    const RecordSink *sink;
    SampleDecoder *decoder;
    Sequencer *sequencer;
    GArray *samples;
    uint64_t latest_ns;
    uint64_t latest_before_round_ns;
    size_t held_bytes;
    size_t held_records;
} CaptureReplay;

static void place_samples(CaptureReplay *replay)
{
    if (replay->samples->len == 0)
        return;
    for (size_t i = 0; i < replay->samples->len; i++) {
        Sample *sample = &g_array_index(replay->samples, Sample, i);
        if (sample->address)
            sample->node = capture_machine_node(replay->machine, sample->physical_address);
        replay->latest_ns = MAX(replay->latest_ns, sample->time_ns);
    }
    sequencer_add_samples(replay->sequencer, (Sample *)replay->samples->data, replay->samples->len);
    g_array_set_size(replay->samples, 0);
}

static bool flush(CaptureReplay *replay, uint64_t watermark_ns, GError **error)
{
    place_samples(replay);
    return sequencer_flush(replay->sequencer, watermark_ns, replay->sink, error);
}

/* At its end perf adds up the losses that the kernel has already announced, without a time. */
static bool is_loss_summary(const CaptureReplay *replay, size_t event, const uint8_t *bytes,
                            size_t size)
{
    struct perf_event_header header;
    memcpy(&header, bytes, sizeof header);
    size -= sizeof header;
    PerfSample trailer;
    return header.type == PERF_RECORD_LOST_SAMPLES && event < perf_file_event_count(replay->file) &&
           perf_record_parse_trailer(&replay->events->formats[event], bytes + sizeof header, &size,
                                     &trailer) &&
           trailer.time_ns == 0;
}

static bool take_record(void *context, size_t event, const void *bytes, size_t size, GError **error)
{
    CaptureReplay *replay = context;
    if (!is_loss_summary(replay, event, bytes, size))
        sample_decoder_feed_event(replay->decoder, event, bytes, size);
    if (replay->samples->len == SAMPLES_AT_A_TIME)
        place_samples(replay);
    replay->held_bytes += size;
    if (replay->held_bytes < MOST_HELD_BYTES && ++replay->held_records < MOST_HELD_RECORDS)
        return true;
    replay->held_bytes = replay->held_records = 0;
    if (!flush(replay, replay->latest_ns, error))
        return false;
    return sequencer_pending(replay->sequencer) < MOST_HELD_RECORDS / 2 ||
           flush(replay, UINT64_MAX, error);
}

/* Whatever happened before the end of one round is in the file by the end of the next. */
static bool end_round(void *context, GError **error)
{
    CaptureReplay *replay = context;
    place_samples(replay);
    uint64_t watermark_ns = replay->latest_before_round_ns;
    replay->latest_before_round_ns = replay->latest_ns;
    size_t pending = sequencer_pending(replay->sequencer);
    if (pending < SAMPLES_AT_A_TIME) /* small batches compress badly */
        return true;
    if (!flush(replay, watermark_ns, error))
        return false;
    size_t still_pending = sequencer_pending(replay->sequencer);
    replay->held_bytes = replay->held_bytes * still_pending / pending;
    replay->held_records = still_pending;
    return true;
}

bool capture_replay(PerfFile *file, const CaptureEvents *events, const CaptureMachine *machine,
                    const RecordSink *sink, GError **error)
{
    g_autoptr(GBytes) layout =
        g_bytes_new_static(events->formats, perf_file_event_count(file) * sizeof(EventFormat));
    g_autoptr(Sequencer) sequencer = sequencer_new();
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(Sample));
    SampleDecoderOptions options = {.task_events = true, .samples = samples, .events = sequencer};
    g_autoptr(SampleDecoder) decoder = sample_decoder_new(layout, &options, error);
    CaptureReplay replay = {file, events, machine, sink, decoder, sequencer, samples};
    return decoder &&
           perf_file_read(file, &(PerfFileVisitor){take_record, end_round, &replay}, error) &&
           flush(&replay, UINT64_MAX, error);
}
