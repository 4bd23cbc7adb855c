/* Steps a plan down to what this kernel accepts from this caller. */
#pragma once

#include "collector/sampler/plan.h"

/* It may lower precision, drop optional fields and events, and turn to whole CPUs. */
bool plan_fit(Plan *plan, const PerfHost *host, const IdSet *online, GError **error);
