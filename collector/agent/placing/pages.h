/* Sets the policy and the page size of a range of the process's own memory.
 * Each function returns 0, or the errno of the call that the kernel refused. */
#pragma once

#include "collector/agent/placing/layout.h"

typedef struct {
    uintptr_t start;
    uintptr_t end;
} PageRange;

/* The pages that lie wholly within a block, and so hold no byte of its neighbours. */
PageRange pages_within(const void *block, uint64_t bytes);

/* Moves those pages that exist already and are in the wrong place. Call it before the next. */
int pages_move(PageRange range, const PlanParts *parts, bool interleave);

/* Nodes are preferred and not required, so that a full one ends no program. */
int pages_set_policy(PageRange range, const PlanParts *parts, bool interleave);

int pages_drop_policy(PageRange range);
int pages_set_huge(PageRange range, bool huge);

/* For all that the calling thread and its later threads allocate. NULL drops the policy. */
int pages_set_thread_policy(const PlanParts *parts, bool interleave);
