/* A comparison of two whole runs in words, for the terminal and the web page. */
#pragma once

#include "analysis/comparison/comparison.h"

typedef struct {
    const char *subject; /* such as "Remote share" */
    char *text;          /* such as "better (-41.0 points)" */
} ComparisonRemark;

/* An array of ComparisonRemark: on the placement, and then on the memory cost. */
GArray *comparison_remarks(const Comparison *comparison);

/* One sentence on the placement and the memory cost together, for g_free(). */
char *comparison_headline(const Comparison *comparison);

/* A side's file, or such as "old-0.nprof and 7 more" for a job, for g_free(). */
char *comparison_side_name(const Model *model);
