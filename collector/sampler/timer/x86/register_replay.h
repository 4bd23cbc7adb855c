/* Works out what registers held at nearby instructions, from what they hold at a sample. */
#pragma once

#include "collector/sampler/timer/access_finder.h"
#include "collector/sampler/timer/x86/instruction.h"

/* Instructions in the order that they run. A position is the moment before one of them. */
typedef struct {
    const X86Instruction *steps;
    int count;
    int sampled;               /* the position at which `registers` hold: 0, or `count` */
    const uint64_t *registers; /* in perf's order */
    const CodeReader *memory;  /* lets a lost value be loaded again; NULL forbids that */
    uint32_t pid;
    int effort; /* start from 0 */
} RegisterReplay;

bool register_replay_value(RegisterReplay *replay, int position, Register index, uint64_t *value);

/* The address of a step's memory operand, without any thread pointer or vector index. */
bool register_replay_address(RegisterReplay *replay, int position, uint64_t *address);

/* Whether `address` holds now what the load at that position left in its register. */
bool register_replay_confirms_load(RegisterReplay *replay, int position, uint64_t address);

/* False where the sampled flags show that these steps did not lead to the sample. */
bool register_replay_is_possible(RegisterReplay *replay);
