/* A model taken while records still come, with symbols that come late. */
#include "analysis/analysis.h"
#include "tests/support/scenario.h"
#include "tests/support/unit.h"

typedef struct {
    RecordSink analysis;
    GPtrArray *held;
} Delay;

static void free_catalog(void *catalog)
{
    np__catalog__free_unpacked(catalog, NULL);
}

static bool hold_symbols(void *context, const Np__Catalog *catalog, GError **error)
{
    Delay *delay = context;
    Np__Catalog late = NP__CATALOG__INIT;
    late.n_symbols = catalog->n_symbols;
    late.symbols = catalog->symbols;
    g_autofree uint8_t *bytes = g_malloc(np__catalog__get_packed_size(&late) + 1);
    g_ptr_array_add(delay->held, np__catalog__unpack(NULL, np__catalog__pack(&late, bytes), bytes));
    Np__Catalog early = *catalog;
    early.n_symbols = 0;
    return delay->analysis.catalog(delay->analysis.context, &early, error);
}

static bool pass_batch(void *context, const Batch *batch, GError **error)
{
    const Delay *delay = context;
    return delay->analysis.batch(delay->analysis.context, batch, error);
}

TEST(late_symbols_name_and_join_sites_that_have_counted_already)
{
    g_autoptr(Analysis) analysis = analysis_new(NULL);
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func(free_catalog);
    Delay delay = {analysis_sink(analysis), held};
    assert_true(scenario_play("alloc addr=1M bytes=1M stack=f@a.c:7\n"
                              "alloc addr=2M bytes=1M stack=f.clone@a.c:7\n"
                              "sample addr=1M count=2 stride=1M",
                              &(RecordSink){hold_symbols, pass_batch, &delay}, NULL));
    g_autoptr(Model) early = analysis_model(analysis);
    assert_int_equal(early->sites.count, 2);
    assert_true(g_str_has_prefix(early->sites.at[0].name, "app+0x"));

    for (guint i = 0; i < held->len; i++)
        assert_true(delay.analysis.catalog(analysis, held->pdata[i], NULL));
    g_autoptr(Model) late = analysis_model(analysis);
    assert_int_equal(late->sites.count, 1);
    assert_string_equal(late->sites.at[0].name, "a.c:7");
    assert_int_equal(late->sites.at[0].counters.value[COUNTER_SAMPLES], 2);
}

TEST(a_reset_drops_the_counts_and_keeps_the_blocks)
{
    g_autoptr(Analysis) analysis = analysis_new(&(AnalysisOptions){.details = DETAIL_ALL});
    RecordSink sink = analysis_sink(analysis);
    assert_true(
        scenario_play("alloc addr=1M bytes=1M stack=f@a.c:7\ntouch addr=1M bytes=1M node=1\n"
                      "sample addr=1M count=50",
                      &sink, NULL));
    analysis_reset_counters(analysis);
    assert_true(scenario_play("at ms=5\nsample addr=1M count=3", &sink, NULL));
    g_autoptr(Model) model = analysis_model(analysis);
    assert_int_equal(model->taken, 3);
    assert_string_equal(model->sites.at[0].name, "a.c:7");
    assert_int_equal(model->sites.at[0].counters.value[COUNTER_REMOTE], 3);
    assert_int_equal(model->total.value[COUNTER_FIRST_TOUCH_BYTES], 0);
}

/* There are enough samples for the tally to start its thread. */
TEST(models_and_resets_between_batches_lose_no_sample)
{
    g_autoptr(Analysis) analysis = analysis_new(&(AnalysisOptions){.details = DETAIL_ALL});
    RecordSink sink = analysis_sink(analysis);
    for (int round = 1; round <= 3; round++) {
        assert_true(scenario_play("machine cache=1M\nbulk samples=40000 blocks=2000", &sink, NULL));
        g_autoptr(Model) model = analysis_model(analysis);
        assert_int_equal(model->taken, round == 2 ? 80000 : 40000);
        if (round == 2)
            analysis_reset_counters(analysis);
    }
}

TEST(short_threads_and_processes_past_the_limit_share_entries_and_keep_their_samples)
{
    enum { TASKS = 12000, LIMIT = 2000 };
    g_autoptr(GString) script = g_string_new("alloc addr=1M bytes=1M stack=f@a.c:7\n"
                                             "start tid=7 name=early\n"
                                             "sample tid=7 addr=1M count=50\nexit tid=7\n");
    for (int id = 1000; id < 1000 + TASKS; id++) {
        const char *kind = id % 2 ? "tid" : "pid";
        g_string_append_printf(script, "start %s=%d\nsample %s=%d addr=1M\nexit %s=%d\n", kind, id,
                               kind, id, kind, id);
    }
    g_autoptr(Analysis) analysis = analysis_new(&(AnalysisOptions){.thread_limit = LIMIT});
    RecordSink sink = analysis_sink(analysis);
    assert_true(scenario_play(script->str, &sink, NULL));
    g_autoptr(Model) model = analysis_model(analysis);
    assert_int_equal(model->threads.count, LIMIT);
    assert_int_equal(model->sites.at[0].counters.value[COUNTER_SAMPLES], TASKS + 50);
    assert_string_equal(model->threads.at[0].name, "early");
    assert_int_equal(model->threads.at[0].taken, 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            short_threads_and_processes_past_the_limit_share_entries_and_keep_their_samples),
        cmocka_unit_test(late_symbols_name_and_join_sites_that_have_counted_already),
        cmocka_unit_test(a_reset_drops_the_counts_and_keeps_the_blocks),
        cmocka_unit_test(models_and_resets_between_batches_lose_no_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
