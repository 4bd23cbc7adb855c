/* The --plan option of `run` and `record`, with word of the plan's fate to the user. */
#pragma once

#include "cli/placing/planned_run.h"

typedef struct {
    char *path; /* NULL without the option, and then the functions below do nothing */
    PlacementPlan *plan;
    PlannedRun *run;
} PlanOption;

void plan_option_add_to(PlanOption *option, GOptionContext *context);

/* Reads the plan, adds it to the command's environment, and says which sites are missing. */
bool plan_option_prepare(PlanOption *option, char **command, char ***environment, GError **error);

/* After the command has ended, says what did not take effect. */
void plan_option_report(const PlanOption *option);

void plan_option_clear(PlanOption *option);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PlanOption, plan_option_clear)
