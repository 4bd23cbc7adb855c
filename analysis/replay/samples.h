/* Judges samples: whose memory it is, where the page lives, and what the access cost. */
#pragma once

#include "analysis/replay/replay.h"

void samples_add(Replay *replay, const Sample *samples, size_t total);
