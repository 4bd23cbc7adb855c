/* numaprof diff: compares two profiles. */
#include "cli/diff/diff.h"

#include "cli/commands/command.h"
#include "cli/commands/load.h"

#define TEXT_ROWS 20

static void write_result(const Comparison *comparison, Result *result, ResultFormat format,
                         int limit)
{
    if (limit > 0 || (limit < 0 && format == FORMAT_TEXT))
        result_limit(result, limit > 0 ? (size_t)limit : TEXT_ROWS);
    if (format == FORMAT_JSON) {
        g_autoptr(json_object) summary = diff_summary_to_json(comparison);
        result_write_json(result, summary, stdout);
    } else if (format == FORMAT_CSV) {
        result_write_csv(result, stdout);
    } else {
        Page page = page_for(stdout);
        diff_print(comparison, result, &page);
    }
}

int command_diff(int argc, char **argv, GError **error)
{
    g_autofree char *format_name = NULL;
    g_autofree char *sort = NULL;
    gboolean by_access = false;
    int limit = -1;
    const GOptionEntry entries[] = {
        {"by-alloc-site", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &by_access,
         "Compare allocation sites (the default)", NULL},
        {"by-access-site", 0, 0, G_OPTION_ARG_NONE, &by_access, "Compare accessing lines", NULL},
        {"format", 0, 0, G_OPTION_ARG_STRING, &format_name, "text, json or csv", "NAME"},
        {"sort", 0, 0, G_OPTION_ARG_STRING, &sort, "Order the rows by a field", "FIELD"},
        {"limit", 0, 0, G_OPTION_ARG_INT, &limit, "Show this many rows; 0 for all", "N"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(LoadOptions) load = load_options_new();
    g_autoptr(GOptionContext) options = g_option_context_new("BEFORE AFTER");
    g_option_context_set_summary(
        options, "Compares two profiles site by site, and tells change from sampling noise.");
    g_option_context_add_main_entries(options, entries, NULL);
    load_options_add_to(load, options);
    ResultFormat format = FORMAT_TEXT;
    if (!command_parse(options, &argc, &argv, error) ||
        (format_name && !result_parse_format(format_name, &format, error)))
        return 1;
    if (argc != 3)
        return !error_set(error, ERROR_USAGE,
                          "diff takes two profiles.\n  numaprof diff BEFORE.nprof AFTER.nprof");

    g_autoptr(Model) before = load_model(load, 0, &argv[1], 1, error);
    g_autoptr(Model) after = before ? load_model(load, 0, &argv[2], 1, error) : NULL;
    if (!after)
        return 1;
    g_autoptr(Comparison) comparison =
        comparison_new(before, after, by_access ? COMPARE_ACCESS_SITES : COMPARE_ALLOC_SITES);
    g_autoptr(Result) result = diff_result(comparison);
    if (sort && !result_sort(result, sort, error))
        return 1;
    write_result(comparison, result, format, limit);
    return 0;
}
