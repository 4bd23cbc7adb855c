/* numaprof diff: compares two profiles, or two jobs. */
#include "cli/diff/diff.h"

#include "cli/commands/command.h"
#include "cli/commands/load.h"
#include "cli/loading/job_files.h"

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

/* Two words are the two sides. More are the files of two jobs, as the shell expands patterns. */
static bool find_sides(char **words, int count, GPtrArray *before, GPtrArray *after, GError **error)
{
    if (count == 2)
        return job_files_add(before, words[0], error) && job_files_add(after, words[1], error);
    for (int i = 0; i < count; i++)
        g_ptr_array_add(i == 0 ? before : after, g_strdup(words[i]));
    return (count > 2 && job_files_gather(before, after) == 1) ||
           error_set(error, ERROR_USAGE,
                     "diff takes two profiles, or two jobs whose names tell them apart.\n"
                     "  numaprof diff BEFORE.nprof AFTER.nprof\n"
                     "  numaprof diff 'old-*.nprof' 'new-*.nprof'");
}

static Model *load_side(LoadOptions *load, const GPtrArray *files, GError **error)
{
    g_autoptr(Model) model = load_model(load, 0, (char *const *)files->pdata, files->len, error);
    return model && job_check_ranks(model, error) ? g_steal_pointer(&model) : NULL;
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
        options, "Compares two profiles site by site, and tells change from sampling noise.\n"
                 "A side may be a job: a folder of ranks, or a pattern such as 'old-*.nprof'.");
    g_option_context_add_main_entries(options, entries, NULL);
    load_options_add_to(load, options);
    ResultFormat format = FORMAT_TEXT;
    if (!command_parse(options, &argc, &argv, error) ||
        (format_name && !result_parse_format(format_name, &format, error)))
        return 1;
    g_autoptr(GPtrArray) files_before = job_files_new();
    g_autoptr(GPtrArray) files_after = job_files_new();
    if (!find_sides(argv + 1, argc - 1, files_before, files_after, error))
        return 1;

    g_autoptr(Model) before = load_side(load, files_before, error);
    g_autoptr(Model) after = before ? load_side(load, files_after, error) : NULL;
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
