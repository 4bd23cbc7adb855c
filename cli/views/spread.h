/* How a figure varies over the profiles of a merged model, and which of them stand out. */
#pragma once

#include "cli/output/text.h"

typedef struct {
    double min;
    double median;
    double max;
    double deviation; /* robust: from the median of the distances to the median */
} Spread;

typedef struct {
    size_t profiles;
    Spread cost;
    Spread remote_share; /* of the profiles with enough samples, where there are any */
} RankSpread;

RankSpread spread_over(const SiteProfile *profiles, size_t count);

/* NULL, or in what a profile stands out from the rest: "remote share" or "cost". */
const char *spread_outlier(const RankSpread *spread, const Weight *weight);

/* Adds the object "spread". */
void put_spread(json_object *row, const Model *model, const SiteProfile *profiles, size_t count);

/* The same over whole profiles, where the model has several. */
void put_profile_spread(json_object *summary, const Model *model);

/* The weight of each profile, for g_free(). */
SiteProfile *profile_weights(const Model *model);

/* That object in words. */
void print_spread(const Page *page, const char *label, json_object *row);
