#include "cli/commands/plan_option.h"

#include "cli/commands/command.h"

void plan_option_add_to(PlanOption *option, GOptionContext *context)
{
    const GOptionEntry entries[] = {
        {"plan", 0, 0, G_OPTION_ARG_FILENAME, &option->path,
         "Place the command's memory and threads as this plan says", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

bool plan_option_prepare(PlanOption *option, char **command, char ***environment, GError **error)
{
    if (!option->path)
        return true;
    if (!(option->plan = plan_read(option->path, error)) ||
        !(option->run = planned_run_new(option->plan, command, error)) ||
        !planned_run_add_to(option->run, environment, error))
        return false;
    g_autofree char *missing = planned_run_missing_sites(option->run);
    if (missing)
        command_say("%s: %s", option->path, missing);
    return true;
}

void plan_option_report(const PlanOption *option)
{
    g_autofree char *problems = option->run ? planned_run_outcome(option->run) : NULL;
    if (problems)
        command_say("%s: %s", option->path, problems);
}

void plan_option_clear(PlanOption *option)
{
    planned_run_free(option->run);
    plan_free(option->plan);
    g_free(option->path);
}
