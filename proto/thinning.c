#include "proto/thinning.h"

enum { HALVINGS = 6 };

double thinning_share_for_queue(double fullness)
{
    if (fullness < 0.5)
        return 1;
    if (fullness >= 1)
        return 0;
    return 0.5 / (1 << (int)((fullness - 0.5) * 2 * HALVINGS));
}

/* At random, because keeping every n-th sample could always favour the same threads. */
size_t thinning_apply(Sample *samples, size_t count, double share, GRand *random)
{
    if (share >= 1)
        return count;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (g_rand_double(random) >= share)
            continue;
        samples[kept] = samples[i];
        samples[kept++].period = thinning_weighted(samples[i].period, 1 / share);
    }
    return kept;
}
