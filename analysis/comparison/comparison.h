/* Compares two models, as a whole and site by site. */
#pragma once

#include "analysis/comparison/change.h"
#include "analysis/comparison/site_match.h"
#include "analysis/findings/traffic.h"

typedef enum { COMPARE_ALLOC_SITES, COMPARE_ACCESS_SITES } ComparisonLevel;

/* The DiffSite.index of a whole run, whose name is its file's. */
#define WHOLE_RUN UINT32_MAX

/* A figure that cannot be known is NAN. */
typedef struct {
    SiteMatch match;
    Change placement;    /* the verdict, which weighs the next two against each other */
    Change remote_share; /* of the memory cost */
    bool has_load;       /* an access site has none */
    Change load;         /* on the busiest node */
    TrafficFigures traffic_before;
    TrafficFigures traffic_after;
    bool costs_compare; /* the same in all of a comparison; without it the rest says nothing */
    Change cost;
    Change memory_cost;
    double cost_change; /* as a fraction of what it was before */
    double memory_cost_change;
    double remote_cost_change; /* in the cost unit */
} SiteChange;

/* Points into its models. */
typedef struct {
    const Model *before;
    const Model *after;
    const char *prediction; /* NULL where both are measurements */
    SiteChange whole;
    GArray *sites; /* of SiteChange: those with samples, the greatest change of remote cost first */

    Links *links_before;
    Links *links_after;
    /* What the matches point to. */
    DiffSite runs[2];
    GArray *sites_before;
    GArray *sites_after;
} Comparison;

Comparison *comparison_new(const Model *before, const Model *after, ComparisonLevel level);

/* The side that names a change: the later one, where the site still exists. */
const DiffSite *site_change_subject(const SiteChange *change);

/* One counter over another, and NAN for a side that is missing. */
double diff_site_ratio(const DiffSite *site, Counter part, Counter whole);

void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)
