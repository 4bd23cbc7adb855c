#include "proto/batch_codec.h"
#include "proto/message.h"
#include "tests/support/unit.h"

/* Full-range values, small ones and repeats, so that every width and predictor is used. */
static uint64_t any(GRand *random)
{
    uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return bits >> (9 * g_rand_int_range(random, 0, 8));
}

/* Sets each member on its own: a field that the codec's table forgets fails the comparison. */
static void fill(Batch *batch, size_t i, GRand *random)
{
    uint64_t time_ns = UINT64_C(1) << 62 | i * 1000;
#define SET(rows, member) batch->rows[i].member = any(random)
#define SET_COMMON(rows) batch->rows[i].time_ns = time_ns, SET(rows, pid)
    SET_COMMON(samples), SET(samples, tid), SET(samples, ip), SET(samples, address);
    SET(samples, period), SET(samples, location), SET(samples, small_block_stack);
    SET(samples, latency_cycles), SET(samples, cpu), SET(samples, node), SET(samples, operation);
    SET(samples, level), SET(samples, flags), SET(samples, page_shift), SET(samples, event);
    SET_COMMON(touches), SET(touches, tid), SET(touches, ip), SET(touches, address);
    SET(touches, bytes), SET(touches, location), SET(touches, cpu), SET(touches, node);
    SET(touches, page_shift), SET(touches, flags), SET(touches, stack_top);
    SET_COMMON(blocks), SET(blocks, tid), SET(blocks, address), SET(blocks, bytes);
    SET(blocks, stack), SET(blocks, label), SET(blocks, kind), SET(blocks, flags);
    SET_COMMON(page_runs), SET(page_runs, address), SET(page_runs, bytes), SET(page_runs, node);
    SET(page_runs, page_shift);
    SET_COMMON(marks), SET(marks, tid), SET(marks, name), SET(marks, is_end);
}

TEST(every_field_survives)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(BatchCodec) encoder = batch_codec_new();
    g_autoptr(BatchCodec) decoder = batch_codec_new();
    const size_t counts[] = {1, 2, 9000, 3};
    for (size_t c = 0; c < G_N_ELEMENTS(counts); c++) {
        Batch batch = {.watermark_ns = 77};
        for (RecordKind kind = RECORD_BLOCK; kind < RECORD_KIND_COUNT; kind++) {
            batch.rows[kind] = g_malloc0_n(counts[c], record_size(kind));
            batch.count[kind] = counts[c];
        }
        for (size_t i = 0; i < counts[c]; i++)
            fill(&batch, i, random);

        Np__Batch *sent = message_copy(&batch_codec_encode(encoder, &batch)->base);
        const Batch *back = batch_codec_decode(decoder, sent, NULL);
        require(back);
        assert_int_equal(back->watermark_ns, 77);
        for (RecordKind kind = RECORD_BLOCK; kind < RECORD_KIND_COUNT; kind++) {
            assert_int_equal(back->count[kind], counts[c]);
            assert_memory_equal(back->rows[kind], batch.rows[kind], counts[c] * record_size(kind));
            g_free(batch.rows[kind]);
        }
        message_free(sent);
    }
}

TEST(a_physical_address_is_never_encoded)
{
    Sample sample = {.time_ns = 1, .address = 2, .physical_address = 3};
    Batch batch = {.samples = &sample, .count[RECORD_SAMPLE] = 1};
    g_autoptr(BatchCodec) encoder = batch_codec_new();
    g_autoptr(BatchCodec) decoder = batch_codec_new();
    const Batch *back = batch_codec_decode(decoder, batch_codec_encode(encoder, &batch), NULL);
    require(back);
    assert_int_equal(back->samples[0].address, 2);
    assert_int_equal(back->samples[0].physical_address, 0);
}

static void assert_refused(uint32_t count, Np__Column__Predictor predictor, const char *planes,
                           const char *message)
{
    Np__Column column = NP__COLUMN__INIT;
    column.predictor = predictor;
    column.planes = (ProtobufCBinaryData){strlen(planes), (uint8_t *)planes};
    Np__Samples samples = NP__SAMPLES__INIT;
    samples.count = count;
    samples.time_ns = &column;
    Np__Batch batch = NP__BATCH__INIT;
    batch.samples = &samples;

    g_autoptr(BatchCodec) codec = batch_codec_new();
    g_autoptr(GError) error = NULL;
    assert_null(batch_codec_decode(codec, &batch, &error));
    assert_error_says(error, message);
}

TEST(malformed_tables_are_refused)
{
    assert_refused(UINT32_MAX, NP__COLUMN__PREDICTOR__START, "", "the limit is 65536");
    assert_refused(2, NP__COLUMN__PREDICTOR__START, "abc", "time_ns column");
    assert_refused(1, NP__COLUMN__PREDICTOR__START, "123456789", "time_ns column");
    assert_refused(1, (Np__Column__Predictor)9, "a", "time_ns column");
    assert_refused(1, NP__COLUMN__PREDICTOR__SAME_THREAD, "a", "time_ns column");
    assert_refused(2, NP__COLUMN__PREDICTOR__START, "ba", "out of order");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_survives),
        cmocka_unit_test(a_physical_address_is_never_encoded),
        cmocka_unit_test(malformed_tables_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
