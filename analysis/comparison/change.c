#include "analysis/comparison/change.h"

#include <math.h>

#include "analysis/findings/verdict.h"

#define FALSE_ALARM_RATE 0.05

/* With millions of samples any difference is significant, and these are not worth a word. */
#define LEAST_SHARE_CHANGE 0.01
#define LEAST_COST_CHANGE 0.05

static Change judge(double difference, double variance, double least, double comparisons)
{
    if (fabs(difference) < least || variance <= 0)
        return CHANGE_NONE;
    double chance = erfc(fabs(difference) / sqrt(2 * variance));
    if (chance * fmax(comparisons, 1) > FALSE_ALARM_RATE)
        return CHANGE_NONE;
    return difference < 0 ? CHANGE_BETTER : CHANGE_WORSE;
}

static double placed_share(const Counters *counters)
{
    return 1 - counters_unplaced_share(counters);
}

Change change_of_remote_share(const Counters *before, const Counters *after, double comparisons)
{
    Share a = counters_remote_share(before);
    Share b = counters_remote_share(after);
    double n = a.effective_samples;
    double m = b.effective_samples;
    if (!(n * placed_share(before) >= ENOUGH_SAMPLES && m * placed_share(after) >= ENOUGH_SAMPLES))
        return CHANGE_TOO_FEW_SAMPLES;
    double pooled = (a.value * n + b.value * m) / (n + m);
    Change change = judge(b.value - a.value, pooled * (1 - pooled) * (1 / n + 1 / m),
                          LEAST_SHARE_CHANGE, comparisons);

    /* Samples without a place count as not remote, which must not pass for a gain or a loss. */
    double doubt = 1 - placed_share(change == CHANGE_BETTER ? after : before);
    return change != CHANGE_NONE && fabs(b.value - a.value) <= doubt ? CHANGE_TOO_FEW_SAMPLES
                                                                     : change;
}

Change change_of_cost(const Counters *before, const Counters *after, double comparisons)
{
    const double *a = before->value;
    const double *b = after->value;
    if (a[COUNTER_SAMPLES] + b[COUNTER_SAMPLES] < ENOUGH_SAMPLES)
        return CHANGE_TOO_FEW_SAMPLES;
    /* Samples arrive independently, so a sum's variance is the sum of their squared costs. */
    return judge(b[COUNTER_COST] - a[COUNTER_COST],
                 a[COUNTER_COST_SQUARES] + b[COUNTER_COST_SQUARES],
                 a[COUNTER_COST] * LEAST_COST_CHANGE, comparisons);
}

const char *change_name(Change change)
{
    static const char *const names[] = {"too-few-samples", "unchanged", "better",
                                        "worse",           "added",     "removed"};
    return names[change];
}
