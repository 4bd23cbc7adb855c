#include "analysis/comparison/change.h"
#include "tests/support/unit.h"

/* Samples of cost 1, each remote with that chance. */
static Counters draw(GRand *random, int samples, double remote_chance)
{
    Counters counters = {0};
    counters.value[COUNTER_SAMPLES] = samples;
    counters.value[COUNTER_COST] = counters.value[COUNTER_COST_SQUARES] = samples;
    counters.value[COUNTER_MEMORY_COST] = counters.value[COUNTER_MEMORY_COST_SQUARES] = samples;
    for (int i = 0; i < samples; i++)
        counters.value[COUNTER_REMOTE_COST] += g_rand_double(random) < remote_chance;
    return counters;
}

static int count_changes(double before, double after, double comparisons, Change wanted)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    int count = 0;
    for (int trial = 0; trial < 1000; trial++) {
        Counters a = draw(random, 300, before);
        Counters b = draw(random, 200, after);
        count += change_of_remote_share(&a, &b, comparisons) == wanted;
    }
    return count;
}

TEST(noise_is_called_a_change_about_once_in_twenty)
{
    assert_in_range(count_changes(0.4, 0.4, 1, CHANGE_NONE), 930, 970);
    assert_in_range(count_changes(0.4, 0.4, 100, CHANGE_NONE), 997, 1000);
}

TEST(a_real_change_is_found_with_its_direction)
{
    assert_in_range(count_changes(0.5, 0.25, 1, CHANGE_BETTER), 995, 1000);
    assert_in_range(count_changes(0.25, 0.5, 1, CHANGE_WORSE), 995, 1000);
}

TEST(few_or_unplaced_samples_prove_nothing)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    Counters before = draw(random, 1000, 0.5);
    Counters after = draw(random, 20, 0);
    assert_int_equal(change_of_remote_share(&before, &after, 1), CHANGE_TOO_FEW_SAMPLES);
    after = draw(random, 1000, 0);
    after.value[COUNTER_UNPLACED_MEMORY_COST] = 700;
    assert_int_equal(change_of_remote_share(&before, &after, 1), CHANGE_TOO_FEW_SAMPLES);
}

TEST(cost_is_judged_by_its_own_noise)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    Counters hundred = draw(random, 100, 0);
    Counters near = draw(random, 120, 0); /* 1.3 standard deviations away */
    Counters far = draw(random, 160, 0);  /* 3.7 */
    assert_int_equal(change_of_cost(&hundred, &near, 1), CHANGE_NONE);
    assert_int_equal(change_of_cost(&hundred, &far, 1), CHANGE_WORSE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_is_called_a_change_about_once_in_twenty),
        cmocka_unit_test(a_real_change_is_found_with_its_direction),
        cmocka_unit_test(few_or_unplaced_samples_prove_nothing),
        cmocka_unit_test(cost_is_judged_by_its_own_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
