/* The page's tables again for each slice of time, so that a saved page can filter by time. */
#pragma once

#include "analysis/analysis.h"
#include "web/code_index.h"
#include "web/tables.h"

typedef struct {
    uint64_t width_ns; /* 1, 2 or 5 times a power of ten, and wider where there is more to count */
    uint32_t count;
    Cells *timeline;
    Tables *run;
    /* Of Tables, by site and by routine. They are NULL where a limit on size was reached. */
    GPtrArray *sites;
    GPtrArray *routines;
} Slices;

/* Analyses the model's files once more, with the options that made it. */
Slices *slices_new(const Model *model, const CodeIndex *code, const AnalysisOptions *options,
                   GError **error);

void slices_free(Slices *slices);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slices, slices_free)
