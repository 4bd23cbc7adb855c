/* Each thread's history of affinity and memory policy. */
#pragma once

#include "analysis/replay/replay.h"

uint32_t policy_intern(Replay *replay, const Np__Policy *given);
bool policy_places_pages(const ModelPolicy *policy);
void pinning_set_affinity(Replay *replay, const Np__Event *event);
void pinning_set_policy(Replay *replay, Thread *thread, uint32_t policy, uint64_t time_ns);
void pinning_inherit(Replay *replay, Thread *thread, const Thread *creator);
