/* Finds the first touches that each stack saved at a page fault speaks for. */
#pragma once

#include "proto/batch.h"

/* Whether the event is a SavedStack, and not that of a page fault. */
bool is_stack_of_allocation(const Np__Event *event);

/* For each touch of the batch, a SavedStack event of the batch or NULL. A stack goes to the touch
 * that has its page, and to the adjacent ones that the same instruction made just before. The
 * array is for g_free(). */
const Np__Event **touch_stacks_match(const Batch *batch);
