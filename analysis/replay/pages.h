/* The history of pages: who touched them first, under which policy, and whose bytes they are. */
#pragma once

#include "analysis/replay/owners.h"

void pages_touch(Replay *replay, const Touch *touch);
void pages_see(Replay *replay, const PageRun *run);
void pages_bind(Replay *replay, Process *process, const Np__Policy *given);

/* Gives a new block the pages in it that were touched under a lesser owner, such as an arena. */
void pages_claim(Replay *replay, Process *process, uint64_t start, uint64_t end,
                 const OwnedBlock *owned);
