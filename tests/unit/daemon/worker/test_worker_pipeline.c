/* This process's own samples, through a worker's pipeline to a client that may not be reading. */
#include <sys/socket.h>

#include "base/clock.h"
#include "collector/sampler/sampler.h"
#include "daemon/worker/mapped_code.h"
#include "daemon/worker/pipeline.h"
#include "proto/batch_codec.h"
#include "proto/stream.h"
#include "tests/support/unit.h"

typedef struct {
    int sockets[2];
    Opener *opener;
    Outbox *outbox;
    Pipeline *pipeline;
    Sampler *sampler;
    uint64_t fed;
} Rig;

typedef struct {
    uint64_t samples;
    uint64_t period_ns;
    uint64_t lost;
} Totals;

static void take(Rig *rig, FeedKind kind, const void *payload, size_t size)
{
    FeedEntry entry = {.kind = kind, .pid = getpid(), .time_ns = clock_now_ns(), .size = size};
    pipeline_take(rig->pipeline, &entry, payload);
}

static void rig_open(Rig *rig)
{
    pid_t self = getpid();
    SamplerRequest request = {.sampler = NP__SAMPLING__SAMPLER__TIMER, .frequency_hz = 1000};
    *rig = (Rig){.sampler = sampler_open(&request, &(SamplerScope){&self, 1}, NULL)};
    if (!rig->sampler) {
        print_message("perf events are not allowed here\n");
        skip();
    }
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, rig->sockets) == 0);
    FeedSetup setup = {.peer = peer_of_private_daemon(), .has_probes = true};
    rig->opener = opener_new(&setup.peer, NULL);
    rig->outbox = outbox_new(rig->sockets[0]);
    rig->pipeline = pipeline_new(&setup, rig->opener, rig->outbox);
    g_autoptr(GBytes) layout = sampler_layout(rig->sampler);
    take(rig, FEED_LAYOUT, g_bytes_get_data(layout, NULL), g_bytes_get_size(layout));
    take(rig, FEED_PROCESS, &(ProcessOrigin){PROCESS_FORKED}, sizeof(ProcessOrigin));
    take(rig, FEED_STARTED, NULL, 0);
}

static void feed_sample(void *context, const RawRecord *record)
{
    Rig *rig = context;
    if (record->kind != RAW_SAMPLE)
        return;
    take(rig, FEED_SAMPLER_RECORD, record->bytes, record->size);
    rig->fed++;
}

/* Returns how many it has fed. */
static uint64_t feed_some_samples(Rig *rig)
{
    for (rig->fed = 0; rig->fed < 20;) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        sampler_drain(rig->sampler, feed_sample, rig);
    }
    take(rig, FEED_WATERMARK, NULL, 0);
    return rig->fed;
}

static void add_up(Totals *totals, const Batch *batch)
{
    totals->samples += batch->count[RECORD_SAMPLE];
    for (size_t i = 0; i < batch->count[RECORD_SAMPLE]; i++)
        totals->period_ns += batch->samples[i].period;
    for (size_t i = 0; i < batch->count[RECORD_EVENT]; i++)
        if (batch->events[i]->what_case == NP__EVENT__WHAT_LOSS)
            totals->lost += batch->events[i]->loss->count;
}

static Totals rig_close(Rig *rig)
{
    Totals totals = {0};
    g_autoptr(BatchCodec) codec = batch_codec_new();
    g_autoptr(StreamReader) reader =
        stream_reader_new(rig->sockets[1], &np__reply__descriptor, MESSAGE_MAX_BYTES);
    pipeline_fail(rig->pipeline, "enough");
    for (Np__Reply *reply = NULL; !reply || reply->what_case != NP__REPLY__WHAT_FINISHED;) {
        require(outbox_send(rig->outbox, SIZE_MAX));
        if (stream_reader_next(reader, (void **)&reply, NULL) != STREAM_MESSAGE)
            reply = NULL;
        else if (reply->what_case == NP__REPLY__WHAT_BATCH)
            add_up(&totals, batch_codec_decode(codec, reply->batch, NULL));
    }
    pipeline_free(rig->pipeline);
    outbox_free(rig->outbox);
    opener_free(rig->opener);
    sampler_free(rig->sampler);
    close(rig->sockets[0]);
    close(rig->sockets[1]);
    return totals;
}

TEST(a_weight_scales_only_the_samples_after_it)
{
    Rig rig;
    rig_open(&rig);
    uint64_t plain = feed_some_samples(&rig);
    take(&rig, FEED_WEIGHT, &(double){2.5}, sizeof(double));
    uint64_t weighted = feed_some_samples(&rig);
    Totals totals = rig_close(&rig);
    assert_int_equal(totals.samples, plain + weighted);
    assert_int_equal(totals.period_ns, plain * 1000000 + weighted * 2500000);
}

TEST(samples_that_a_stopped_client_has_no_room_for_are_counted)
{
    Rig rig;
    rig_open(&rig);
    uint64_t in_time = feed_some_samples(&rig);

    g_autofree char *filler = g_strnfill(6 << 20, 'x');
    Np__Refusal unread = NP__REFUSAL__INIT;
    unread.message = filler;
    Np__Reply reply = NP__REPLY__INIT;
    reply.what_case = NP__REPLY__WHAT_REFUSAL;
    reply.refusal = &unread;
    outbox_put(rig.outbox, &reply);

    uint64_t too_late = feed_some_samples(&rig);
    Totals totals = rig_close(&rig);
    assert_int_equal(totals.samples, in_time);
    assert_int_equal(totals.lost, too_late);
}

TEST(code_can_be_read_from_the_mapped_file)
{
    uint8_t code[16];
    uintptr_t function = (uintptr_t)rig_close;
    assert_int_equal(mapped_code_read(getpid(), function, code, sizeof code), sizeof code);
    assert_memory_equal(code, (const void *)function, sizeof code);
    assert_int_equal(mapped_code_read(getpid(), (uintptr_t)code, code, sizeof code), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_weight_scales_only_the_samples_after_it),
        cmocka_unit_test(samples_that_a_stopped_client_has_no_room_for_are_counted),
        cmocka_unit_test(code_can_be_read_from_the_mapped_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
