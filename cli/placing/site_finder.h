/* Finds a plan's sites in today's build of a program, whose source may have changed since. */
#pragma once

#include "cli/placing/plan.h"
#include "symbolize/binary.h"

typedef struct SiteFinder SiteFinder;

/* Looks in the plan's binaries, in the programs that the command names, and in those of their
 * libraries that have the name of one of the plan's. */
SiteFinder *site_finder_new(const PlacementPlan *plan, char *const *command);

size_t site_finder_binary_count(const SiteFinder *finder);
const Binary *site_finder_binary(const SiteFinder *finder, size_t index);

/* Appends the PlanSpans of a site in code, or of a global. Their `entry` is 0. */
void site_finder_spans(SiteFinder *finder, const PlanSite *site, GArray *spans);

/* The present line of a site in a script, or 0. */
uint32_t site_finder_script_line(SiteFinder *finder, const PlanSite *site);

void site_finder_free(SiteFinder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SiteFinder, site_finder_free)
