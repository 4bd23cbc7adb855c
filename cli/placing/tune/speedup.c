/* The rounds are the blocks of a randomized block design, on the logarithms of the times. So a
 * drift of the machine's speed cancels, and all variants' runs help to estimate the noise. */
#include "cli/placing/tune/speedup.h"

#include <glib.h>
#include <math.h>

/* With t = sqrt(degrees) * tan(angle), the density is proportional to cos(angle)^(degrees - 1).
 * Its integral from 0 follows from the reduction formula for powers of the cosine. */
static double cosine_power_integral(double angle, size_t power)
{
    double integral = power % 2 ? sin(angle) : angle;
    for (size_t n = power % 2 + 2; n <= power; n += 2)
        integral =
            (pow(cos(angle), (double)n - 1) * sin(angle) + ((double)n - 1) * integral) / (double)n;
    return integral;
}

double student_t_bound(double probability, size_t degrees_of_freedom)
{
    double wanted = probability * cosine_power_integral(G_PI_2, degrees_of_freedom - 1);
    double low = 0, high = G_PI_2;
    for (int step = 0; step < 50; step++) {
        double middle = (low + high) / 2;
        *(cosine_power_integral(middle, degrees_of_freedom - 1) < wanted ? &low : &high) = middle;
    }
    return sqrt((double)degrees_of_freedom) * tan(low);
}

static size_t count_complete_rounds(const double *const *seconds, size_t variants, size_t rounds)
{
    for (size_t round = 0; round < rounds; round++)
        for (size_t variant = 0; variant < variants; variant++)
            if (isnan(seconds[variant][round]))
                return round;
    return rounds;
}

/* The sum of squares that neither the variants nor the rounds explain. */
static double residual_squares(const double *const *seconds, size_t variants, size_t rounds)
{
    g_autofree double *of_variant = g_new0(double, variants);
    g_autofree double *of_round = g_new0(double, rounds);
    double mean = 0, squares = 0;
    for (size_t variant = 0; variant < variants; variant++) {
        for (size_t round = 0; round < rounds; round++) {
            double time = log(seconds[variant][round]);
            of_variant[variant] += time / (double)rounds;
            of_round[round] += time / (double)variants;
            mean += time / (double)(variants * rounds);
        }
    }
    for (size_t variant = 0; variant < variants; variant++)
        for (size_t round = 0; round < rounds; round++)
            squares +=
                pow(log(seconds[variant][round]) - of_variant[variant] - of_round[round] + mean, 2);
    return squares;
}

/* Half the width of the interval of one round's log ratio. Bonferroni's correction makes it hold
 * for all variants at once, however many there are. */
static double margin_of_one_round(const double *const *seconds, size_t variants, size_t rounds)
{
    size_t complete = count_complete_rounds(seconds, variants, rounds);
    if (complete < 2 || variants < 2)
        return NAN;
    size_t degrees = (variants - 1) * (complete - 1);
    double variance = residual_squares(seconds, variants, complete) / (double)degrees;
    double probability = 1 - (1 - SPEEDUP_CONFIDENCE) / (double)(variants - 1);
    return student_t_bound(probability, degrees) * sqrt(2 * variance);
}

void speedups_estimate(const double *const *seconds, size_t variants, size_t rounds,
                       Speedup *speedups)
{
    double margin = margin_of_one_round(seconds, variants, rounds);
    for (size_t variant = 0; variant < variants; variant++) {
        double sum = 0, pairs = 0;
        for (size_t round = 0; round < rounds; round++) {
            double ratio = log(seconds[0][round] / seconds[variant][round]);
            sum += isnan(ratio) ? 0 : ratio;
            pairs += !isnan(ratio);
        }
        double mean = pairs > 0 ? sum / pairs : NAN;
        speedups[variant] = (Speedup){exp(mean), exp(mean - margin / sqrt(pairs)),
                                      exp(mean + margin / sqrt(pairs))};
    }
}
