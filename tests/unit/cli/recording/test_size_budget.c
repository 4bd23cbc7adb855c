/* Recordings that would be larger than their budget. The thinning is random, so each tolerance is
 * at least six standard deviations. */
#include "tests/support/unit.h"

#include <glib/gstdio.h>
#include <math.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "analysis/load.h"
#include "base/clock.h"
#include "cli/recording/budget/thinner.h"
#include "cli/recording/options.h"
#include "cli/recording/profile_output.h"
#include "tests/support/long_run.h"
#include "tests/support/record_log.h"
#include "tests/support/scenario.h"

enum { BUDGET_BYTES = 500000 };

typedef struct {
    char *folder;
    char *path;
    ProfileOutput *output;
    uint64_t largest_bytes;
} Stored;

static void stored_open(Stored *stored, uint64_t max_bytes)
{
    stored->folder = g_dir_make_tmp("budget-XXXXXX", NULL);
    stored->path = g_build_filename(stored->folder, "run.nprof", NULL);
    stored->output = profile_output_open(stored->path, max_bytes, NULL);
    require(stored->output && profile_output_commit(stored->output, NULL));
    chmod(stored->path, 0640);
}

static void stored_clear(Stored *stored)
{
    profile_output_free(stored->output);
    g_unlink(stored->path);
    /* That fails if a copy was left behind. */
    assert_int_equal(g_rmdir(stored->folder), 0);
    g_free(stored->path);
    g_free(stored->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stored, stored_clear)

static bool store_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    RecordSink file = profile_output_sink(((Stored *)context)->output);
    return file.catalog(file.context, catalog, error);
}

static bool store_batch(void *context, const Batch *batch, GError **error)
{
    Stored *stored = context;
    RecordSink file = profile_output_sink(stored->output);
    bool succeeded = file.batch(file.context, batch, error);
    struct stat status;
    require(stat(stored->path, &status) == 0);
    stored->largest_bytes = MAX(stored->largest_bytes, (uint64_t)status.st_size);
    return succeeded;
}

static Model *close_and_load(Stored *stored, uint64_t end_ns)
{
    g_autoptr(GError) error = NULL;
    Np__End end = NP__END__INIT;
    end.time_ns = end_ns;
    profile_output_close(stored->output, &end, &error);
    assert_no_error(error);
    Model *model =
        model_load(&(AnalysisOptions){.details = DETAIL_TIMELINE}, &stored->path, 1, NULL, &error);
    assert_no_error(error);
    require(model);
    assert_true(model->complete);
    return model;
}

static Model *store_run(Stored *stored, const LongRun *run)
{
    RecordSink sink = {store_catalog, store_batch, stored};
    uint64_t end_ns = long_run_play(run, &sink, NULL);
    require(end_ns > 0);
    return close_and_load(stored, end_ns);
}

static const ModelSite *site_named(const Model *model, const char *name)
{
    const ModelSite *found = NULL;
    for (size_t i = 0; i < model->sites.count; i++)
        found = g_str_equal(model->sites.at[i].name, name) ? &model->sites.at[i] : found;
    require(found);
    return found;
}

static const char *note_text(const Model *model, const char *code)
{
    for (size_t i = 0; i < model->notes.count; i++) {
        if (g_str_equal(model->notes.at[i].code, code))
            return model->notes.at[i].text;
    }
    return "";
}

static void assert_near(double value, double truth, double tolerance)
{
    if (!(fabs(value / truth - 1) <= tolerance))
        fail_msg("%g is not within %g%% of %g", value, 100 * tolerance, truth);
}

TEST(a_long_run_stays_within_the_budget_and_is_covered_evenly)
{
    const LongRun run = {.threads = 8, .arrays = 4, .step_ms = 32, .steps = 2500};
    const double samples = 8.0 * 32 * 2500;
    const double in_phase = samples / 10 * (1 - 1.0 / LONG_RUN_SCRATCH_EVERY);
    g_auto(Stored) stored = {0};
    stored_open(&stored, BUDGET_BYTES);
    g_autoptr(Model) model = store_run(&stored, &run);
    struct stat status;
    require(stat(stored.path, &status) == 0);
    assert_in_range(status.st_size, BUDGET_BYTES / 4, BUDGET_BYTES);
    assert_in_range(stored.largest_bytes, BUDGET_BYTES / 2, BUDGET_BYTES);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_non_null(strstr(note_text(model, "size-budget"), "one sample in"));

    assert_in_range(model->taken, 10000, samples / 4);
    assert_int_equal(model->taken + model->thinned_samples, samples);
    assert_near(model->total.value[COUNTER_COST], samples * NS_PER_MS, 0.06);
    /* The kernel's readings are all kept. The samples count in their place where they say more. */
    assert_true(model->time.cpu_ns >= samples * NS_PER_MS);
    assert_near(model->time.cpu_ns, samples * NS_PER_MS, 0.06);
    const Counters *early = &site_named(model, "early.c:10")->counters;
    const Counters *late = &site_named(model, "late.c:10")->counters;
    assert_near(early->value[COUNTER_COST], in_phase * NS_PER_MS, 0.2);
    assert_near(late->value[COUNTER_COST], in_phase * NS_PER_MS, 0.2);
    assert_near(late->value[COUNTER_REMOTE], late->value[COUNTER_SAMPLES] / 2, 0.2);
    /* A copy that was under way at the end leaves the older part twice as dense. */
    double density = early->value[COUNTER_SAMPLES] / late->value[COUNTER_SAMPLES];
    assert_true(density > 0.75 && density < 2.6);
    assert_int_equal(model->total.value[COUNTER_HISTORY_UNKNOWN], 0);
}

TEST(short_lived_blocks_are_thinned_with_weights_and_keep_their_samples)
{
    const LongRun run = {.threads = 4, .arrays = 1, .step_ms = 16, .steps = 20000};
    g_autoptr(Analysis) analysis = analysis_new(NULL);
    g_autoptr(Thinner) thinner = thinner_new(analysis_sink(analysis));
    thinner_set(thinner, 16, NS_PER_S);
    RecordSink sink = thinner_sink(thinner);
    assert_true(long_run_play(&run, &sink, NULL) > 0 && thinner_flush(thinner, NULL));
    g_autoptr(Model) model = analysis_model(analysis);

    /* A step has six blocks and touches, and under a quarter of the steps keep a sample of them. */
    assert_in_range(thinner_record_count(thinner) - model->taken, 10000, 6 * 20000 * 2 / 5);
    const ModelSite *scratch = site_named(model, "scratch.c:10");
    assert_near(scratch->allocations, 20000, 0.16);
    assert_near(scratch->bytes, 20000.0 * LONG_RUN_SCRATCH_BYTES, 0.16);
    assert_near(scratch->peak_bytes, LONG_RUN_SCRATCH_BYTES, 0);
    assert_near(scratch->counters.value[COUNTER_FIRST_TOUCH_BYTES],
                20000.0 * LONG_RUN_SCRATCH_BYTES, 0.09);
    assert_near(scratch->counters.value[COUNTER_SAMPLES], model->taken / LONG_RUN_SCRATCH_EVERY,
                0.09);
    assert_int_equal(model->total.value[COUNTER_HISTORY_UNKNOWN], 0);
    for (size_t i = 0; i < model->sites.count; i++)
        assert_int_equal(model->sites.at[i].kind, SITE_HEAP);
}

/* The thinner keeps so small a share here that only what is needed is left. */
static size_t count_kept(const char *script, RecordKind kind)
{
    g_autoptr(RecordLog) log = record_log_new();
    g_autoptr(Thinner) thinner = thinner_new(record_log_sink(log));
    thinner_set(thinner, 1 << 30, 3600 * NS_PER_S);
    RecordSink sink = thinner_sink(thinner);
    assert_true(scenario_play(script, &sink, NULL) && thinner_flush(thinner, NULL));
    return log->records[kind]->len;
}

TEST(memory_that_outlives_the_window_is_never_thinned)
{
#define USE "alloc addr=1M bytes=1M stack=f@a.c:7\ntouch addr=1M bytes=1M\n"
#define END "free addr=1M\nunmap addr=1M bytes=1M\n"
    static const struct {
        const char *script;
        size_t blocks;
        size_t touches;
    } cases[] = {
        {USE END, 0, 0},
        {USE, 1, 1},
        {USE END USE, 1, 1},
        {USE "free addr=1M", 2, 1},
        {USE "free addr=1M\nunmap addr=1M bytes=512K", 2, 1},
        {USE "start pid=200 parent_pid=100 parent_tid=100\n" END, 2, 1},
        {USE "remap addr=1M bytes=1M to=8M new_bytes=1M\n" END, 2, 1},
        {USE "unmap pid=200 addr=1M bytes=1M", 1, 1},
        {"map addr=1M bytes=1M shared=1 inode=5\n" USE END, 2, 1},
        {USE "touch addr=1M bytes=1M", 1, 1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        if (count_kept(cases[i].script, RECORD_BLOCK) != cases[i].blocks ||
            count_kept(cases[i].script, RECORD_TOUCH) != cases[i].touches)
            fail_msg("wrong records are left of:\n%s", cases[i].script);
    }
}

TEST(a_run_that_fits_is_stored_whole)
{
    const LongRun run = {.threads = 4, .arrays = 1, .step_ms = 16, .steps = 100};
    g_auto(Stored) stored = {0};
    stored_open(&stored, BUDGET_BYTES);
    g_autoptr(Model) model = store_run(&stored, &run);
    assert_int_equal(model->taken, 4 * 16 * 100);
    assert_string_equal(note_text(model, "size-budget"), "");
}

TEST(what_cannot_be_thinned_is_kept_and_the_profile_says_so)
{
    g_auto(Stored) stored = {0};
    stored_open(&stored, 20000);
    RecordSink sink = {store_catalog, store_batch, &stored};
    assert_true(scenario_play("bulk samples=0 blocks=30000 sites=300\ncut", &sink, NULL));
    g_autoptr(Model) model = close_and_load(&stored, 0);
    assert_int_equal(model->total.value[COUNTER_FIRST_TOUCH_BYTES], 30000 * UINT64_C(65536));
    assert_non_null(strstr(note_text(model, "size-budget"), "cannot be thinned"));
}

TEST(a_file_that_took_the_name_of_the_profile_is_left_alone)
{
    g_auto(Stored) stored = {0};
    stored_open(&stored, 50000);
    g_autofree char *moved = g_strconcat(stored.path, ".moved", NULL);
    require(g_rename(stored.path, moved) == 0 && g_file_set_contents(stored.path, "x", 1, NULL));
    const LongRun run = {.threads = 4, .arrays = 1, .step_ms = 16, .steps = 300};
    uint64_t end_ns = long_run_play(&run, &(RecordSink){store_catalog, store_batch, &stored}, NULL);
    assert_int_equal(stored.largest_bytes, 1);
    require(g_rename(moved, stored.path) == 0);
    g_autoptr(Model) model = close_and_load(&stored, end_ns);
    assert_int_equal(model->taken + model->thinned_samples, 4 * 16 * 300);
    assert_non_null(strstr(note_text(model, "size-budget"), "moved or replaced"));
}

TEST(sizes_are_read_as_people_type_them)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {
        {"1G", 1000000000},
        {"1gb", 1000000000},
        {"1.5 GB", 1500000000},
        {"500m", 500000000},
        {"2GiB", 2U << 30},
        {"64Mi", 64 << 20},
        {"2000000", 2000000},
        {"5000k", 5000000},
        {"500", 0},
        {"0", 0},
        {"Unlimited", UINT64_MAX},
        {"1,5G", 0},
        {"-1G", 0},
        {"1Gigabyte-ish", 0},
        {"1e30", UINT64_MAX},
        {"nan", 0},
        {"", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t bytes = 0;
        assert_int_equal(options_parse_max_size(cases[i].text, &bytes, NULL), cases[i].bytes > 0);
        assert_int_equal(bytes, cases[i].bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_stays_within_the_budget_and_is_covered_evenly),
        cmocka_unit_test(short_lived_blocks_are_thinned_with_weights_and_keep_their_samples),
        cmocka_unit_test(memory_that_outlives_the_window_is_never_thinned),
        cmocka_unit_test(a_run_that_fits_is_stored_whole),
        cmocka_unit_test(what_cannot_be_thinned_is_kept_and_the_profile_says_so),
        cmocka_unit_test(a_file_that_took_the_name_of_the_profile_is_left_alone),
        cmocka_unit_test(sizes_are_read_as_people_type_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
