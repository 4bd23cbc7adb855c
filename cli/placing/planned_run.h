/* A plan that is made ready for one command: hands it to the agent, and tells what came of it. */
#pragma once

#include "cli/placing/plan.h"

typedef struct PlannedRun PlannedRun;

/* Borrows the plan. */
PlannedRun *planned_run_new(const PlacementPlan *plan, char *const *command, GError **error);

/* Adds the plan's settings to the command's environment, and the agent if the plan needs it. */
bool planned_run_add_to(const PlannedRun *run, char ***environment, GError **error);

/* These return a message for g_free(), or NULL where all is well. The first is for before the
 * command starts, and names the entries whose sites its code lacks. */
char *planned_run_missing_sites(const PlannedRun *run);
char *planned_run_outcome(const PlannedRun *run);

void planned_run_free(PlannedRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PlannedRun, planned_run_free)
