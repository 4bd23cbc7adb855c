/* The intervals of `tune`, on times whose true speed-ups are known. */
#include <math.h>

#include "cli/placing/tune/speedup.h"
#include "tests/support/unit.h"

enum { MOST_VARIANTS = 20, ROUNDS = 5, TRIALS = 2000 };

TEST(students_t_agrees_with_the_tables)
{
    assert_float_equal(student_t_bound(0.95, 1), 12.706, 0.001);
    assert_float_equal(student_t_bound(0.95, 2), 4.303, 0.001);
    assert_float_equal(student_t_bound(0.99, 5), 4.032, 0.001);
    assert_float_equal(student_t_bound(0.999, 20), 3.850, 0.001);
    assert_float_equal(student_t_bound(0.95, 1000), 1.962, 0.001);
}

static double normal(GRand *random)
{
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * G_PI * g_rand_double(random));
}

/* Runs vary by 5%, and the machine's speed changes by half between rounds. Variant 1 is `gain`
 * times as fast as the others. */
static void simulate(GRand *random, size_t variants, double gain, Speedup *speedups)
{
    double times[MOST_VARIANTS][ROUNDS];
    const double *seconds[MOST_VARIANTS];
    for (size_t round = 0; round < ROUNDS; round++) {
        double drift = g_rand_double_range(random, 1, 1.5);
        for (size_t variant = 0; variant < variants; variant++) {
            times[variant][round] = drift * exp(0.05 * normal(random)) / (variant == 1 ? gain : 1);
            seconds[variant] = times[variant];
        }
    }
    speedups_estimate(seconds, variants, ROUNDS, speedups);
}

TEST(noise_wins_rarely_however_many_variants_there_are)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t variants = 2; variants <= MOST_VARIANTS; variants += 9) {
        int false_winners = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            Speedup speedups[MOST_VARIANTS];
            simulate(random, variants, 1, speedups);
            int winners = 0;
            for (size_t variant = 1; variant < variants; variant++)
                winners += speedups[variant].low > 1;
            false_winners += winners > 0;
        }
        assert_in_range(false_winners, 1, TRIALS / 100);
    }
}

TEST(a_real_gain_is_found_within_its_interval)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int found = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Speedup speedups[MOST_VARIANTS];
        simulate(random, 5, 1.25, speedups);
        found += speedups[1].low > 1 && speedups[1].low < 1.25 && speedups[1].high > 1.25;
    }
    assert_in_range(found, TRIALS * 0.98, TRIALS);
}

TEST(one_whole_round_gives_no_interval)
{
    const double *seconds[] = {(double[]){2, 2}, (double[]){1, NAN}};
    Speedup speedups[2];
    speedups_estimate(seconds, 2, 2, speedups);
    assert_float_equal(speedups[1].value, 2, 1e-9);
    assert_true(isnan(speedups[1].low));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(students_t_agrees_with_the_tables),
        cmocka_unit_test(noise_wins_rarely_however_many_variants_there_are),
        cmocka_unit_test(a_real_gain_is_found_within_its_interval),
        cmocka_unit_test(one_whole_round_gives_no_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
