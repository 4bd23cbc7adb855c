/* Tells random use of a large block from sweeps through it, by how far an instruction's address
 * moves between two samples. */
#pragma once

#include "analysis/replay/access.h"

typedef struct {
    double steps; /* that were short enough in time to tell */
    double far_forward;
    double far_back;
    double far_steady; /* as fast as the step before, and counted in neither direction */
} Jumps;

/* Remembers each instruction's last sample in each thread. It is one block, for g_free(). */
typedef struct JumpFinder JumpFinder;

JumpFinder *jump_finder_new(void);
void jump_finder_add(JumpFinder *finder, const Access *access, Jumps *jumps);

/* A sweep goes far in one direction only, when it starts again. Random use does so in both.
 * Where most far steps are steady, the others are those of a fast sweep that was interrupted. */
static inline double jumps_both_ways(const Jumps *jumps)
{
    if (jumps->far_steady > jumps->far_forward + jumps->far_back)
        return 0;
    return 2 * (jumps->far_forward < jumps->far_back ? jumps->far_forward : jumps->far_back);
}
