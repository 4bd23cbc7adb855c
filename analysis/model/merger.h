/* Joins the analyses of any number of profiles into one model, by source site. */
#pragma once

#include "analysis/model/model.h"

typedef struct Merger Merger;
struct Tally;

Merger *merger_new(const AnalysisOptions *options);

/* The history and the tally may be freed afterwards. A tally that is spent may lose its tables.
 * `damage` is NULL for a complete profile. Refuses one whose costs are in another unit than the
 * first's. */
bool merger_add(Merger *merger, const RunHistory *run, struct Tally *tally, bool is_spent,
                const char *path, const char *damage, GError **error);

/* Frees the merger, which must have been given a profile. */
Model *merger_finish(Merger *merger);

void merger_free(Merger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merger, merger_free)
