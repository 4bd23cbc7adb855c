#include "collector/sampler/data_source.h"

#include <stdbool.h>

#include "collector/sampler/perf_abi.h"

enum {
    REMOTE_RAM = PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2,
    REMOTE_CACHE = PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
    /* Level numbers that are newer than the oldest kernel headers that we build with. */
    NUMBER_L2_MISS_BUFFER = 5,
    NUMBER_MEMORY_SIDE_CACHE = 6,
    NUMBER_L0 = 7,
};

static Level level_of_number(unsigned number)
{
    switch (number) {
    case NUMBER_L0:
    case PERF_MEM_LVLNUM_L1:
        return LEVEL_L1;
    case NUMBER_L2_MISS_BUFFER:
    case PERF_MEM_LVLNUM_LFB:
        return LEVEL_FILL_BUFFER;
    case PERF_MEM_LVLNUM_L2:
        return LEVEL_L2;
    case PERF_MEM_LVLNUM_L3:
    case PERF_MEM_LVLNUM_L4:
        return LEVEL_L3;
    case PERF_MEM_LVLNUM_ANY_CACHE:
        return LEVEL_OTHER_CACHE;
    case NUMBER_MEMORY_SIDE_CACHE: /* it sits at the page's node, so the trip is the same */
    case PERF_MEM_LVLNUM_CXL:
    case PERF_MEM_LVLNUM_RAM:
    case PERF_MEM_LVLNUM_PMEM:
        return LEVEL_MEMORY;
    default:
        return LEVEL_UNKNOWN;
    }
}

static Level level_of_bits(unsigned bits)
{
    if (bits & PERF_MEM_LVL_L1)
        return LEVEL_L1;
    if (bits & PERF_MEM_LVL_LFB)
        return LEVEL_FILL_BUFFER;
    if (bits & PERF_MEM_LVL_L2)
        return LEVEL_L2;
    if (bits & REMOTE_CACHE)
        return LEVEL_OTHER_CACHE;
    return bits & PERF_MEM_LVL_L3 ? LEVEL_L3 : LEVEL_UNKNOWN;
}

static Level level_of(union perf_mem_data_src source)
{
    if (source.mem_lvl & PERF_MEM_LVL_MISS)
        return LEVEL_UNKNOWN;
    /* Before the number, which says L3 for one kind of remote DRAM up to Broadwell. */
    if (source.mem_lvl & (PERF_MEM_LVL_LOC_RAM | REMOTE_RAM))
        return LEVEL_MEMORY;
    /* Zen 2 and 3 have one code for the caches of a node, which is mostly the core's own L3. */
    if (source.mem_lvl & PERF_MEM_LVL_L3 && source.mem_lvl & PERF_MEM_LVL_REM_CCE1)
        return LEVEL_L3;
    Level level = level_of_number(source.mem_lvl_num);
    return level != LEVEL_UNKNOWN ? level : level_of_bits(source.mem_lvl);
}

static bool is_from_other_node(union perf_mem_data_src source)
{
    /* AMD calls a neighbouring core complex remote, and then says "same node". */
    if ((source.val >> PERF_MEM_HOPS_SHIFT & 7) == PERF_MEM_HOPS_0)
        return false;
    if (source.mem_remote || source.mem_lvl & (REMOTE_RAM | PERF_MEM_LVL_REM_CCE2))
        return true;
    /* The first IBS driver has no hops, and uses the one-hop bit for that same neighbour. It
     * leaves the level number "not available", which Intel's never does. */
    return source.mem_lvl & PERF_MEM_LVL_REM_CCE1 && !(source.mem_lvl & PERF_MEM_LVL_L3) &&
           source.mem_lvl_num != PERF_MEM_LVLNUM_NA;
}

void data_source_decode(uint64_t value, Sample *sample)
{
    union perf_mem_data_src source = {.val = value};
    if (source.mem_op & PERF_MEM_OP_STORE)
        sample->operation = OPERATION_STORE;
    else if (source.mem_op & PERF_MEM_OP_LOAD)
        sample->operation = OPERATION_LOAD;
    else
        sample->operation = OPERATION_NONE;

    bool modified = source.mem_snoop & PERF_MEM_SNOOP_HITM;
    bool remote = is_from_other_node(source);
    Level level = level_of(source);
    if ((level == LEVEL_L3 && (modified || remote)) || (level == LEVEL_MEMORY && modified))
        level = LEVEL_OTHER_CACHE;
    sample->level = level;

    if (modified)
        sample->flags |= SAMPLE_HITM;
    if (remote)
        sample->flags |= SAMPLE_REMOTE_SOURCE;
    if (source.mem_lvl & PERF_MEM_LVL_MISS)
        sample->flags |= SAMPLE_MISSED_L1;
    if (source.mem_dtlb & PERF_MEM_TLB_MISS)
        sample->flags |= SAMPLE_TLB_MISS;
    if (source.mem_lock & PERF_MEM_LOCK_LOCKED)
        sample->flags |= SAMPLE_LOCKED;
}

uint64_t data_source_of_ibs(uint64_t value)
{
    union perf_mem_data_src source = {.val = value};
    if (source.mem_lvl & PERF_MEM_LVL_L3)
        source.mem_snoop &= ~PERF_MEM_SNOOP_HITM;
    return source.val;
}
