/* A comparison as the rows of a result, whose items are its SiteChanges, and as text. */
#pragma once

#include "analysis/comparison/comparison.h"
#include "cli/output/result.h"

/* The comparison must outlive the result. */
Result *diff_result(const Comparison *comparison);

json_object *diff_summary_to_json(const Comparison *comparison);

/* The earlier name of a site that has moved, or NULL. */
const char *diff_former_name(const SiteChange *change);

void diff_print(const Comparison *comparison, const Result *result, const Page *page);
