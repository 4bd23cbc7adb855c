/* Follows what confines a run, and what its machine has to spare. A prediction has none of it but
 * the locked memory. */
#pragma once

#include "analysis/replay/state.h"

void surroundings_confine(Replay *replay, const Np__Event *event);
void surroundings_note_headroom(Replay *replay, const Np__Event *event);
void surroundings_note_cpu_wait(Replay *replay, const Np__Event *event);
