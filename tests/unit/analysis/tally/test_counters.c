#include <math.h>

#include "analysis/tally/counters.h"
#include "tests/support/unit.h"

TEST(the_interval_is_wilsons)
{
    /* The textbook example: 81 of 263 gives 0.2553 to 0.3662. */
    Share share = share_of(81, 263, 263);
    assert_true(fabs(share.low - 0.2553) < 0.0001 && fabs(share.high - 0.3662) < 0.0001);
    share = share_of(0, 0, 0);
    assert_true(share.value == 0 && share.low == 0 && share.high == 1);
}

TEST(one_huge_sample_among_small_ones_counts_as_few)
{
    Counters counters = {0};
    for (int i = 0; i < 100; i++)
        counters_add_access(&counters, &(Access){.weight = {.samples = 1, .cost = 3}});
    assert_int_equal(counters_remote_share(&counters).effective_samples, 100);
    counters_add_access(&counters, &(Access){.weight = {1, 0, 1, 100000, 100000}});
    assert_int_equal(counters_remote_share(&counters).effective_samples, 1);
}

TEST(quantiles_are_within_seven_percent_and_survive_a_sum)
{
    for (uint32_t top = 10; top < 60000; top = top * 3 / 2) {
        Counters halves[2] = {0};
        for (uint32_t cycles = 1; cycles <= top; cycles++)
            counters_add_access(&halves[cycles % 2],
                                &(Access){.latency_cycles = cycles, .weight.period = 1});
        counters_add(&halves[0], &halves[1]);
        assert_true(counters_latency_mean(&halves[0]) == (top + 1) / 2.0);
        assert_true(fabs(counters_latency_quantile(&halves[0], 0.5) / ceil(0.5 * top) - 1) < 0.07);
        assert_true(fabs(counters_latency_quantile(&halves[0], 0.99) / ceil(0.99 * top) - 1) <
                    0.07);
    }
}

TEST(every_counter_is_documented)
{
    g_autofree char *page = NULL;
    require(g_file_get_contents("docs/counters.md", &page, NULL, NULL));
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        g_autofree char *mention = g_strdup_printf("`%s`", counter_info[counter].name);
        if (counter_info[counter].unit != UNIT_INTERNAL && !strstr(page, mention))
            fail_msg("docs/counters.md lacks %s", mention);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_is_wilsons),
        cmocka_unit_test(one_huge_sample_among_small_ones_counts_as_few),
        cmocka_unit_test(quantiles_are_within_seven_percent_and_survive_a_sum),
        cmocka_unit_test(every_counter_is_documented),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
