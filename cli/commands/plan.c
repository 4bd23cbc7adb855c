/* numaprof plan: turns the findings of profiles into a plan file. */
#include <stdio.h>

#include "base/format.h"
#include "base/safe_text.h"
#include "cli/commands/command.h"
#include "cli/commands/load.h"
#include "cli/placing/plan_maker.h"

static void say_written(const PlacementPlan *plan, const Model *model, const Advice *advice,
                        const char *path)
{
    g_autofree char *word = shell_word(path);
    guint entries = plan->entries->len;
    if (entries > 0)
        command_say("wrote %s, with %u entr%s.\n  Use it with:  numaprof run --plan %s -- COMMAND",
                    path, entries, entries == 1 ? "y" : "ies", word);
    else
        command_say("wrote %s, which has no entries: %s.\n  %s", path,
                    advice->findings->len ? "a plan can cure none of the findings"
                                          : "there are no findings",
                    model->topology->n_nodes == 1
                        ? "To plan for a machine with two nodes, add:  --emulate-nodes 2"
                        : "See why with:  numaprof report --advice");
}

int command_plan(int argc, char **argv, GError **error)
{
    g_autofree char *path = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
         "Write the plan here (default: to the standard output)", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(LoadOptions) load = load_options_new();
    g_autoptr(GOptionContext) context = g_option_context_new("[PROFILE...]");
    g_option_context_set_summary(
        context, "Turns the findings into a plan: a text file that `numaprof run` carries out.");
    g_option_context_add_main_entries(context, entries, NULL);
    load_options_add_to(load, context);
    if (!command_parse(context, &argc, &argv, error))
        return 1;
    if (path && g_str_has_suffix(path, ".nprof"))
        return !error_set(error, ERROR_USAGE,
                          "-o names the plan to write, and %s is a profile's name.\n"
                          "  For example:  numaprof plan app.nprof -o app.plan",
                          path);
    g_autoptr(Model) model = load_model(load, ADVICE_DETAILS, argv + 1, (size_t)argc - 1, error);
    if (!model)
        return 1;
    g_autoptr(Advice) advice = advice_new(model);
    g_autoptr(PlacementPlan) plan = plan_from_advice(model, advice);
    if (!path || g_str_equal(path, "-")) {
        g_autofree char *text = plan_format(plan, "-");
        fputs(text, stdout);
        return 0;
    }
    if (!plan_write(plan, path, error))
        return 1;
    say_written(plan, model, advice, path);
    return 0;
}
