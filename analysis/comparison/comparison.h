/* Compares two models, as a whole and site by site. */
#pragma once

#include "analysis/comparison/change.h"
#include "analysis/comparison/site_match.h"

typedef enum { COMPARE_ALLOC_SITES, COMPARE_ACCESS_SITES } ComparisonLevel;

/* The DiffSite.index of a whole run, whose name is its file's. */
#define WHOLE_RUN UINT32_MAX

/* A figure that cannot be known is NAN. */
typedef struct {
    SiteMatch match;
    Change remote_share;
    double remote_share_before;
    double remote_share_after;
    bool costs_compare; /* the same in all of a comparison; without it the rest says nothing */
    Change cost;
    double cost_change;        /* as a fraction of the cost before */
    double remote_cost_change; /* in the cost unit */
} SiteChange;

/* Points into its models. */
typedef struct {
    const Model *before;
    const Model *after;
    const char *prediction; /* NULL where both are measurements */
    SiteChange whole;
    GArray *sites; /* of SiteChange: those with samples, the greatest change of remote cost first */

    /* What the matches point to. */
    DiffSite runs[2];
    GArray *sites_before;
    GArray *sites_after;
} Comparison;

Comparison *comparison_new(const Model *before, const Model *after, ComparisonLevel level);

/* The side that names a change: the later one, where the site still exists. */
const DiffSite *site_change_subject(const SiteChange *change);

void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
