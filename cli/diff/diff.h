/* Compares two models site by site. */
#pragma once

#include "cli/output/text.h"

typedef enum { DIFF_ALLOC_SITES, DIFF_ACCESS_SITES } DiffLevel;

/* The rows with the greatest change of remote cost come first. */
Result *diff_build(const Model *before, const Model *after, DiffLevel level);

void diff_print(const Result *result, const Page *page);
