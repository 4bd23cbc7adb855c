/* How many samples a thread has in each part of an owner's blocks. There can be a million such
 * pairs, most with a few samples, so a count is one byte. What overflows is carried to a second
 * table. */
#pragma once

#include "analysis/tally/cells.h"

/* Both take all CELLS_COUNT tables. `keys` and `key` are of an owner and a thread. */
void thread_parts_count(Table *tables, const Key *keys, const Addressed *batch);

/* Adds one cell of CELLS_THREAD_PARTS to another, which has that key. */
void thread_parts_add(Table *tables, Key key, uint8_t sum[SITE_PARTS],
                      const uint8_t counts[SITE_PARTS]);
