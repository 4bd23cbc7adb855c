/* What a sample cost, and what the time went to: memory, a cache, computing or waiting. */
#pragma once

#include "analysis/replay/replay.h"

/* For a sample of the timer without a data address. */
void cost_judge_unaddressed(const Sample *sample, bool waits, Access *access);

/* For a sample whose owner and place are known. */
void cost_judge(Replay *replay, const Sample *sample, bool waits, Access *access);
