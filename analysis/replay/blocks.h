/* The beginnings and ends of blocks. */
#pragma once

#include "analysis/replay/replay.h"

void blocks_add(Replay *replay, const Block *block);
void blocks_add_small(Replay *replay, const Np__SmallBlocks *small);
void blocks_erase(Replay *replay, Process *process, uint64_t start, uint64_t end);
void blocks_end_all(Replay *replay, Process *process);

/* Finds the stacks of new threads, whose mappings have been announced by now. */
void blocks_place_stacks(Replay *replay);
