/* numaprof doctor: says what this machine allows, how to get more, and whether we get it right. */
#include "cli/commands/command.h"
#include "cli/doctor/doctor_output.h"
#include "cli/recording/own_process.h"

int command_doctor(int argc, char **argv, GError **error)
{
    gboolean self_test = false;
    gboolean measure = false;
    g_autofree char *format = NULL;
    const GOptionEntry entries[] = {
        {"self-test", 0, 0, G_OPTION_ARG_NONE, &self_test,
         "Profile a workload of known placement with every usable sampler"},
        {"measure", 0, 0, G_OPTION_ARG_NONE, &measure,
         "Measure and keep the latency and bandwidth between the nodes"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &format, "text (the default) or json", "FORMAT"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context,
                                 "Shows the machine's nodes, the usable samplers and the settings "
                                 "that matter,\neach problem with its fix.");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!command_parse(context, &argc, &argv, error))
        return 1;
    bool json = g_strcmp0(format, "json") == 0;
    if (argc > 1 || (format && !json && !g_str_equal(format, "text"))) {
        error_set(error, ERROR_USAGE,
                  "doctor takes only --self-test, --measure, and --format text or json.");
        return 1;
    }

    Inheritance unused;
    own_process_prepare(&unused);
    g_autoptr(Diagnosis) diagnosis = diagnosis_new(self_test, measure);
    (json ? doctor_write_json : doctor_write_text)(diagnosis, stdout);
    bool has_failed = diagnosis->measuring_failed || (self_test && !diagnosis_passed(diagnosis));
    return diagnosis->can_sample && !has_failed ? 0 : 1;
}
