/* Finds the plan's entries for a block. */
#pragma once

#include "collector/agent/placing/placing.h"

/* Either may be NULL. */
typedef struct {
    PlanTableEntry *nodes;
    PlanTableEntry *page_size;
} PlanMatch;

void matching_start(void);

/* The innermost frame that has an entry wins. Entries without a site come last. */
PlanMatch matching_find(Frame frame);

/* Whether a loaded module, by the path that the loader has for it, is the span's binary. */
bool matching_is_binary(const char *path, const PlanSpan *span);

/* Fills the place that the entry's action belongs in, unless that is taken. */
void matching_offer(PlanMatch *match, PlanTableEntry *entry);
