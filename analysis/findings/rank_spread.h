/* How a figure varies over the profiles of a merged model, and which of them stand out. */
#pragma once

#include "analysis/model/model.h"

typedef struct {
    double min;
    double median;
    double max;
    double deviation; /* from the median absolute deviation, which outliers do not sway */
} Dispersion;

typedef struct {
    const SiteProfile *profiles; /* as given */
    size_t count;
    Dispersion cost;
    Dispersion remote_share; /* of the profiles with enough samples, where there are any */
} RankSpread;

RankSpread rank_spread_of(const SiteProfile *profiles, size_t count);

/* In what a profile stands out from the rest. */
typedef enum { OUTLIER_NONE, OUTLIER_REMOTE_SHARE, OUTLIER_COST } Outlier;

Outlier rank_spread_outlier(const RankSpread *spread, const Weight *weight);

/* "remote share", "cost", or NULL for none. */
const char *outlier_name(Outlier outlier);

/* The weight of each whole profile, for g_free(). */
SiteProfile *profile_weights(const Model *model);
