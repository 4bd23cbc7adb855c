#include "analysis/analysis.h"
#include "base/error.h"
#include "tests/support/scenario.h"
#include "tests/support/unit.h"
#include "tests/unit/analysis/wild_records.h"

TEST(nonsense_gives_a_consistent_model_and_every_view)
{
    for (uint8_t choices = 0; choices < 32; choices += 3) {
        g_autoptr(GRand) random = g_rand_new_with_seed(choices);
        uint8_t bytes[6000] = {choices};
        for (size_t i = 1; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)g_rand_int(random);
        assert_true(wild_records_run(bytes, sizeof bytes) > 30);
    }
}

TEST(a_profile_past_the_memory_limit_is_refused)
{
    g_autoptr(Analysis) analysis = analysis_new(&(AnalysisOptions){.memory_limit = 1 << 20});
    g_autoptr(GError) error = NULL;
    RecordSink sink = analysis_sink(analysis);
    assert_false(scenario_play("bulk samples=0 blocks=20000", &sink, &error));
    assert_true(g_error_matches(error, NUMAPROF_ERROR, ERROR_LIMIT));
}

TEST(memory_does_not_follow_the_samples)
{
    g_autoptr(Analysis) analysis = analysis_new(&(AnalysisOptions){.memory_limit = 1 << 20});
    RecordSink sink = analysis_sink(analysis);
    assert_true(scenario_play("bulk samples=150000 blocks=100", &sink, NULL));
    g_autoptr(Model) model = analysis_model(analysis);
    assert_int_equal(model->taken, 150000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nonsense_gives_a_consistent_model_and_every_view),
        cmocka_unit_test(a_profile_past_the_memory_limit_is_refused),
        cmocka_unit_test(memory_does_not_follow_the_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
