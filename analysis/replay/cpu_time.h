/* Divides a process's time in the kernel, which no sampler of ours sees, between page faults and
 * the rest. */
#pragma once

#include "analysis/replay/replay.h"

void cpu_time_add(Replay *replay, const Np__Event *event);
