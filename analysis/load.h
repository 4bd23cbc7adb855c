/* Reads profile files one after the other, and merges their analyses into one model. */
#pragma once

#include "analysis/analysis.h"

/* Is told from time to time which share of the reading is done, from 0 to 1. */
typedef struct {
    void (*report)(void *context, double done);
    void *context;
} LoadProgress;

/* Merges the files by source site. `progress` may be NULL. */
Model *model_load(const AnalysisOptions *options, char *const *paths, size_t count,
                  const LoadProgress *progress, GError **error);

/* Shows the files to the options' observer, and makes no model. */
bool profiles_observe(const AnalysisOptions *options, char *const *paths, size_t count,
                      GError **error);
