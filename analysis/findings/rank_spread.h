/* How a figure varies over the profiles of a merged model, and which of them stand out. */
#pragma once

#include "analysis/model/model.h"
#include "base/format.h"

/* All are NAN where there is no value. */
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
    /* Of all cost, in the profiles whose placement is known. Those with too few samples are left
     * out too, unless all have too few. */
    Dispersion remote_share;
    size_t left_out;
    bool has_too_few_samples;
} RankSpread;

RankSpread rank_spread_of(const SiteProfile *profiles, size_t count);

/* In what a profile stands out from the rest. */
typedef enum { OUTLIER_NONE, OUTLIER_REMOTE_SHARE, OUTLIER_COST } Outlier;

Outlier rank_spread_outlier(const RankSpread *spread, const Weight *weight);

/* "remote share", "cost", or NULL for none. */
const char *outlier_name(Outlier outlier);

/* Such as "90% remote" or "2.5x the cost". */
ShortText rank_spread_describe_outlier(const RankSpread *spread, const Weight *weight);

/* Such as "8 ranks, from 2% to 90% of the cost remote, median 5%", for g_free(). */
char *rank_spread_describe(const RankSpread *spread);

/* The weight of each whole profile, for g_free(). */
SiteProfile *profile_weights(const Model *model);
