/* What other placements would make of the accesses in one profile. */
#pragma once

#include "analysis/findings/gain.h"
#include "base/format.h"

#define WHAT_IF_DETAILS (DETAIL_PARTS | DETAIL_HUGE_PAGES)

typedef struct {
    const char *name; /* for programs, such as "first-touch" */
    const char *title;
    TrafficFigures traffic;
    Gain gain;
    bool is_slower; /* than the placement that the run had */
} WhatIf;

/* An array of WhatIf. The first is the placement that the run had or, in a prediction, would have.
 * The model needs WHAT_IF_DETAILS. */
GArray *what_if_compare(const Model *model);

/* Such as "26% (131 ms)", "none" or "unknown". */
ShortText what_if_describe_gain(const WhatIf *what_if);

/* What a reader of the comparison must be told about it, for g_free(). */
char *what_if_describe_limits(const Model *model);
