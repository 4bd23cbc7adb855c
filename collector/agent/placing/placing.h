/* Carries out the plan of `numaprof run` or `record --plan`. Without one, nothing here runs. */
#pragma once

#include <stddef.h>

#include "collector/agent/placing/layout.h"
#include "collector/agent/unwind.h"

/* NULL without a plan. */
extern HIDDEN PlanTable *plan_table;

/* Maps the plan, if the environment names one, and applies what it says of the whole process. */
void placing_start(void);

/* Places a new block, if the plan names its site. `frame` is that of the hook. */
void placing_begin_block(void *block, size_t bytes, Frame frame);

/* The same for what mmap has returned. */
void placing_begin_mapping(void *address, size_t bytes, int protection, int flags, Frame frame);

/* Call it before a block is freed or resized, so that the next block there inherits no policy. */
void placing_end_block(void *block);

/* Call it before munmap or mremap. */
void placing_end_mapping(void *address);

/* The parts of a partition are areas of their own, and mremap takes only one. This joins them. */
void placing_join_parts(void *address, size_t bytes);
