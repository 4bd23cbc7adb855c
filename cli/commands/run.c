/* numaprof run: runs a command under a plan, with no daemon and no sampling. */
#include "cli/commands/command.h"
#include "cli/commands/job.h"
#include "cli/commands/plan_option.h"

static int run(PlanOption *plan, char **command, GError **error)
{
    Inheritance inheritance;
    g_auto(Job) job = {.inherited = inherited_fds_list()};
    own_process_prepare(&inheritance);
    g_auto(GStrv) environment = g_get_environ();
    if (!plan_option_prepare(plan, command, &environment, error) ||
        !job_prepare(&job, command, environment, &inheritance, error))
        return 1;
    int status;
    if (!job_release(&job, &status))
        return status;
    job_wait(&job);
    plan_option_report(plan);
    return job_end_likewise(&job);
}

int command_run(int argc, char **argv, GError **error)
{
    g_auto(PlanOption) plan = {0};
    g_autoptr(GOptionContext) context =
        g_option_context_new("--plan FILE -- COMMAND [ARGUMENT...]");
    g_option_context_set_summary(
        context, "Runs a command with its memory placed as a plan says. It needs no privilege.\n"
                 "The command's output and exit status stay as they are.");
    g_option_context_set_strict_posix(context, TRUE);
    plan_option_add_to(&plan, context);
    if (!command_parse(context, &argc, &argv, error))
        return 1;
    if (!plan.path || argc < 2)
        return !error_set(error, ERROR_USAGE,
                          "run needs a plan and a command.\n"
                          "  For example:  numaprof run --plan app.plan -- ./app\n"
                          "  Get a plan from:  numaprof tune -- ./app");
    return run(&plan, argv + 1, error);
}
