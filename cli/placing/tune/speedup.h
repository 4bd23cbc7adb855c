/* Tells a speed-up from noise, given the times of several variants that ran in rounds. */
#pragma once

#include <stddef.h>

/* The intervals of one comparison all hold together with this probability. */
#define SPEEDUP_CONFIDENCE 0.99

/* The baseline's time over a variant's. What cannot be known is NAN. */
typedef struct {
    double value;
    double low;
    double high;
} Speedup;

/* seconds[variant][round] is NAN for a run that was not made. Variant 0 is the baseline. Fills in
 * one Speedup for each variant. */
void speedups_estimate(const double *const *seconds, size_t variants, size_t rounds,
                       Speedup *speedups);

/* The t within whose plus and minus Student's distribution has the given probability. */
double student_t_bound(double probability, size_t degrees_of_freedom);
