#include "analysis/tally/jumps.h"

#include <glib.h>
#include <math.h>

/* About the fastest that one thread sweeps one array that is too large for the caches. */
#define SWEEP_BYTES_PER_NS 16
#define STEADY_TOLERANCE 0.3

enum { SLOT_BITS = 12 };

typedef struct {
    uint64_t tag;
    uint64_t time_ns;
    uint64_t offset;
    uint64_t least_offset;
    uint64_t greatest_offset; /* stands for the size of the block */
    double speed;             /* in bytes a nanosecond, since the sample before */
} LastSample;

struct JumpFinder {
    LastSample slots[1 << SLOT_BITS];
};

JumpFinder *jump_finder_new(void)
{
    return g_new0(JumpFinder, 1);
}

void jump_finder_add(JumpFinder *finder, const Access *access, Jumps *jumps)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t offset = access->data.block_offset;
    uint64_t block = access->data.address - offset;
    uint64_t tag = (block * odd + ((uint64_t)access->location << 32 | access->thread)) * odd;
    LastSample *last = &finder->slots[tag >> (64 - SLOT_BITS)];
    if (last->tag != tag) {
        *last = (LastSample){tag, access->time_ns, offset, offset, offset};
        return;
    }
    double elapsed_ns = (double)MAX(access->time_ns - last->time_ns, 1);
    double reach = elapsed_ns * SWEEP_BYTES_PER_NS;
    double step = (double)offset - (double)last->offset;
    uint64_t least = MIN(offset, last->least_offset), greatest = MAX(offset, last->greatest_offset);
    /* A sweep that skips bytes can be faster still, but it keeps its speed, also as it wraps. */
    double speed = (step < 0 ? step + (double)(greatest - least) : step) / elapsed_ns;
    bool is_steady = fabs(speed - last->speed) < speed * STEADY_TOLERANCE;
    if (reach < (double)last->greatest_offset / 2) {
        jumps->steps++;
        jumps->far_forward += step > reach && !is_steady;
        jumps->far_back += step < -reach && !is_steady;
        jumps->far_steady += fabs(step) > reach && is_steady;
    }
    *last = (LastSample){tag, access->time_ns, offset, least, greatest, speed};
}
