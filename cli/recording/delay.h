/* Leaves out what was measured before `record --delay` was over. Blocks, pages and threads of that
 * time stay, since they explain the later samples. */
#pragma once

#include "proto/batch.h"

/* The result borrows from `batch`, and keeps its list of events in `events`. */
Batch delay_apply(const Batch *batch, uint64_t from_ns, GPtrArray *events);
