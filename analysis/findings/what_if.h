/* What other placements would make of the accesses in one profile. */
#pragma once

#include "analysis/findings/gain.h"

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
