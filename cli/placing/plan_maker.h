/* Turns findings into a plan. */
#pragma once

#include "analysis/findings/advice.h"
#include "cli/placing/plan.h"

/* Takes each finding's best action that needs no change of the source. What it has to leave out,
 * it names in the plan's comment. */
PlacementPlan *plan_from_advice(const Model *model, const Advice *advice);
