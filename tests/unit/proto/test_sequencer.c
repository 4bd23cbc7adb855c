#include "proto/sequencer.h"
#include "tests/support/record_log.h"
#include "tests/support/unit.h"

static void add_sample(Sequencer *sequencer, uint64_t time_ns, uint32_t tid)
{
    sequencer_add_samples(sequencer, &(Sample){.time_ns = time_ns, .tid = tid}, 1);
}

static void assert_tids(const RecordLog *log, const char *expected)
{
    g_autoptr(GString) tids = g_string_new(NULL);
    for (size_t i = 0; i < log->records[RECORD_SAMPLE]->len; i++)
        g_string_append_c(tids, (char)g_array_index(log->records[RECORD_SAMPLE], Sample, i).tid);
    assert_string_equal(tids->str, expected);
}

TEST(records_wait_for_the_watermark_and_ties_keep_their_order)
{
    g_autoptr(Sequencer) sequencer = sequencer_new();
    g_autoptr(RecordLog) log = record_log_new();
    RecordSink sink = record_log_sink(log);
    add_sample(sequencer, 30, 'e');
    add_sample(sequencer, 20, 'b');
    add_sample(sequencer, 10, 'a');
    add_sample(sequencer, 20, 'c');
    sequencer_add_note(sequencer, "code", "text", 0);

    assert_true(sequencer_flush(sequencer, 30, &sink, NULL));
    assert_tids(log, "abc");
    assert_int_equal(log->catalogs->len, 1);
    assert_int_equal(log->catalogs_after_batches, 0);
    assert_int_equal(sequencer_pending(sequencer), 1);

    add_sample(sequencer, 5, 'd'); /* a straggler */
    assert_true(sequencer_flush(sequencer, UINT64_MAX, &sink, NULL));
    assert_tids(log, "abcde");
    assert_int_equal(g_array_index(log->watermarks, uint64_t, 1), 30);
}

TEST(a_flood_is_split_into_batches_in_order)
{
    g_autoptr(Sequencer) sequencer = sequencer_new();
    g_autoptr(RecordLog) log = record_log_new();
    RecordSink sink = record_log_sink(log);
    for (uint64_t i = 0; i < BATCH_MAX_RECORDS; i++) {
        add_sample(sequencer, 2 * i + 1, 0);
        sequencer_add_block(sequencer, &(Block){.time_ns = 2 * i});
    }
    assert_true(sequencer_flush(sequencer, UINT64_MAX, &sink, NULL));
    assert_int_equal(log->watermarks->len, 2);
    assert_int_equal(g_array_index(log->watermarks, uint64_t, 0), BATCH_MAX_RECORDS);
    assert_int_equal(log->records[RECORD_BLOCK]->len, BATCH_MAX_RECORDS);
    for (uint64_t i = 0; i < BATCH_MAX_RECORDS; i++)
        assert_int_equal(g_array_index(log->records[RECORD_SAMPLE], Sample, i).time_ns, 2 * i + 1);
}

TEST(the_cursor_merges_kinds_by_time_and_a_block_precedes_its_sample)
{
    Sample samples[] = {{.time_ns = 1}, {.time_ns = 2}, {.time_ns = 3}, {.time_ns = UINT64_MAX}};
    Block blocks[] = {{.time_ns = 3}, {.time_ns = 4}};
    Batch batch = {.count = {[RECORD_SAMPLE] = 4, [RECORD_BLOCK] = 2}};
    batch.samples = samples;
    batch.blocks = blocks;
    g_autoptr(GString) order = g_string_new(NULL);
    for (BatchCursor run = {0}; batch_next_run(&batch, &run);)
        g_string_append_printf(order, "%c%zu-%zu ", run.kind == RECORD_BLOCK ? 'b' : 's', run.begin,
                               run.end);
    assert_string_equal(order->str, "s0-2 b0-1 s2-3 b1-2 s3-4 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_wait_for_the_watermark_and_ties_keep_their_order),
        cmocka_unit_test(a_flood_is_split_into_batches_in_order),
        cmocka_unit_test(the_cursor_merges_kinds_by_time_and_a_block_precedes_its_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
