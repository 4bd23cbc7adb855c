/* Follows which of the program's marked regions each thread is in. */
#pragma once

#include "analysis/replay/replay.h"

void regions_mark(Replay *replay, const Mark *mark);

/* Leaves every region that the thread is in, as unfinished. */
void regions_abandon(Replay *replay, Thread *thread);

/* The RegionSet that a thread's samples count in, or 0 for none. */
uint32_t regions_around(const Thread *thread);
