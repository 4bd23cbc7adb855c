/* Decodes perf_mem_data_src, whose fields each CPU and kernel fills in its own way. */
#pragma once

#include "proto/records.h"

/* Sets the sample's operation and level, and adds to its flags. */
void data_source_decode(uint64_t value, Sample *sample);

/* IBS calls a line modified even where the core itself wrote it and then evicted it to its L3. This
 * takes that mark off hits in the L3, since it says nothing of other cores there. */
uint64_t data_source_of_ibs(uint64_t value);
