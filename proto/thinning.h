/* Keeps a random share of the samples and raises their periods to match, so that every sum over
 * them keeps its expected value. */
#pragma once

#include <glib.h>

#include "proto/records.h"

/* The share of new samples that a queue takes when it is this full, from 0 to 1. It is 1 up to
 * half full, halves in steps down to 1/64, and is 0 for a full queue. The queue so settles where
 * its reader keeps up. */
double thinning_share_for_queue(double fullness);

/* Moves the samples that are kept to the front, in order, and returns their number. */
size_t thinning_apply(Sample *samples, size_t count, double share, GRand *random);

static inline uint64_t thinning_weighted(uint64_t period, double weight)
{
    return (uint64_t)MIN((double)period * weight + 0.5, 0x1p63);
}
