#include "analysis/comparison/change.h"

#include <math.h>

#include "analysis/findings/verdict.h"

#define FALSE_ALARM_RATE 0.05

/* With millions of samples any difference is significant, and these are not worth a word. */
#define LEAST_SHARE_CHANGE 0.01
#define LEAST_LOAD_CHANGE 0.05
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
    return 1 - counters->value[COUNTER_UNPLACED_MEMORY_COST] / counters->value[COUNTER_MEMORY_COST];
}

/* `a` and `b` are shares of the two sides' memory cost, of which less is better. */
static Change change_of_share(const Counters *before, double a, const Counters *after, double b,
                              double least, double comparisons)
{
    if (counters_hardly_use_memory(before) && counters_hardly_use_memory(after))
        return CHANGE_NONE;
    double n = counters_remote_memory_share(before).effective_samples;
    double m = counters_remote_memory_share(after).effective_samples;
    if (!(n * placed_share(before) >= ENOUGH_SAMPLES && m * placed_share(after) >= ENOUGH_SAMPLES))
        return CHANGE_TOO_FEW_SAMPLES;
    double pooled = (a * n + b * m) / (n + m);
    Change change = judge(b - a, pooled * (1 - pooled) * (1 / n + 1 / m), least, comparisons);

    /* Samples without a place count for no node, which must not pass for a gain or a loss. */
    double doubt = 1 - placed_share(change == CHANGE_BETTER ? after : before);
    return change != CHANGE_NONE && fabs(b - a) <= doubt ? CHANGE_TOO_FEW_SAMPLES : change;
}

Change change_of_remote_share(const Counters *before, const Counters *after, double comparisons)
{
    return change_of_share(before, counters_remote_memory_share(before).value, after,
                           counters_remote_memory_share(after).value, LEAST_SHARE_CHANGE,
                           comparisons);
}

Change change_of_load(const Counters *before, double share_before, const Counters *after,
                      double share_after, double comparisons)
{
    return change_of_share(before, share_before, after, share_after, LEAST_LOAD_CHANGE,
                           comparisons);
}

/* Samples arrive independently, so a sum's variance is the sum of their squared costs. */
static Change change_of_sum(const double *a, const double *b, Counter sum, Counter squares,
                            double comparisons)
{
    if (a[COUNTER_SAMPLES] + b[COUNTER_SAMPLES] < ENOUGH_SAMPLES)
        return CHANGE_TOO_FEW_SAMPLES;
    return judge(b[sum] - a[sum], a[squares] + b[squares], a[COUNTER_COST] * LEAST_COST_CHANGE,
                 comparisons);
}

Change change_of_cost(const Counters *before, const Counters *after, double comparisons)
{
    return change_of_sum(before->value, after->value, COUNTER_COST, COUNTER_COST_SQUARES,
                         comparisons);
}

Change change_of_memory_cost(const Counters *before, const Counters *after, double comparisons)
{
    return change_of_sum(before->value, after->value, COUNTER_MEMORY_COST,
                         COUNTER_MEMORY_COST_SQUARES, comparisons);
}

const char *change_name(Change change)
{
    static const char *const names[] = {"too-few-samples", "unchanged", "better",
                                        "worse",           "added",     "removed"};
    return names[change];
}
