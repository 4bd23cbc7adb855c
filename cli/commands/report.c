/* numaprof report: one view of one or more profiles. */
#include "analysis/findings/condition.h"
#include "cli/commands/command.h"
#include "cli/commands/load.h"
#include "cli/commands/page_source.h"
#include "cli/views/view.h"

enum { MAX_VIEWS = 32, NO_LIMIT_GIVEN = G_MININT };

typedef struct {
    gboolean chosen[MAX_VIEWS];
    char *format_name;
    char *sort;
    char *site;
    int limit;
    char **fail_if;
    char *html;
    WebOptions web;
    LoadOptions *load;

    const View *view; /* NULL where only a page is wanted */
    ResultFormat format;
    GRegex *site_pattern;
    Condition *conditions;
    size_t condition_count;
} Request;

static void request_clear(Request *request)
{
    g_free(request->format_name);
    g_free(request->sort);
    g_free(request->site);
    g_strfreev(request->fail_if);
    g_free(request->html);
    web_options_clear(&request->web);
    load_options_free(request->load);
    g_clear_pointer(&request->site_pattern, g_regex_unref);
    g_free(request->conditions);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool parse(Request *request, int *argc, char ***argv, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new("[FILE...] [VIEW]");
    g_option_context_set_summary(context, "Shows a profile, or several merged by source site. "
                                          "Without a file it takes the\nnewest *.nprof here.");
    for (size_t i = 0; views[i]; i++) {
        const GOptionEntry view[] = {
            {views[i]->name, 0, 0, G_OPTION_ARG_NONE, &request->chosen[i], views[i]->help, NULL},
            {0},
        };
        g_option_context_add_main_entries(context, view, NULL);
    }
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &request->format_name, "text, json or csv",
         "FORMAT"},
        {"sort", 0, 0, G_OPTION_ARG_FILENAME, &request->sort,
         "Sort by a field of the JSON rows; +FIELD for rising", "FIELD"},
        {"limit", 0, 0, G_OPTION_ARG_INT, &request->limit, "Show this many rows; 0 for all", "N"},
        {"site", 0, 0, G_OPTION_ARG_FILENAME, &request->site,
         "Show the rows whose name, function or file matches", "REGEX"},
        {"fail-if", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->fail_if,
         "Exit with status 1 if this holds, such as 'remote>10%'", "CONDITION"},
        {0},
    };
    const GOptionEntry html[] = {
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &request->html, "Write a self-contained web page",
         "FILE"},
        {0},
    };
    g_option_context_add_main_entries(context, entries, NULL);
    load_options_add_to(request->load, context);
    g_option_context_add_main_entries(context, html, NULL);
    web_options_add_to(&request->web, context);
    return command_parse(context, argc, argv, error);
}

static bool choose_view(Request *request, GError **error)
{
    for (size_t i = 0; views[i]; i++) {
        if (!request->chosen[i])
            continue;
        if (request->view)
            return error_set(error, ERROR_USAGE, "--%s and --%s are two views.\n  Choose one",
                             request->view->name, views[i]->name);
        request->view = views[i];
    }
    if (!request->view && request->site)
        request->view = &view_alloc_sites;
    if (!request->view && (!request->html || request->format_name))
        request->view = views[0];
    return true;
}

/* All that can be wrong with the command line, before the work of reading. */
static bool check(Request *request, GError **error)
{
    if (!choose_view(request, error) ||
        !result_parse_format(request->format_name, &request->format, error) ||
        !load_compile_pattern("--site", request->site, &request->site_pattern, error))
        return false;
    if (request->limit < 0 && request->limit != NO_LIMIT_GIVEN)
        return error_set(error, ERROR_USAGE, "--limit takes a number of rows, or 0 for all");
    request->condition_count = request->fail_if ? g_strv_length(request->fail_if) : 0;
    request->conditions = g_new(Condition, request->condition_count);
    for (size_t i = 0; i < request->condition_count; i++) {
        if (!condition_parse(request->fail_if[i], &request->conditions[i], error))
            return false;
    }
    return !request->html || web_check_available(error);
}

static bool show(const Request *request, const Model *model, GError **error)
{
    g_autoptr(Result) result = view_build(request->view, model);
    if (request->site_pattern)
        result_select(result, request->site_pattern);
    if (request->format == FORMAT_TEXT && !request->view->keeps_order)
        result_sort_by_memory_cost(result);
    if (request->sort && !result_sort(result, request->sort, error))
        return false;
    size_t limit = (size_t)request->limit;
    if (request->limit == NO_LIMIT_GIVEN)
        limit = request->format == FORMAT_TEXT ? view_text_rows(request->view, result) : 0;
    if (limit > 0)
        result_limit(result, limit);
    view_write(request->view, result, request->format, stdout);
    for (size_t i = 0; request->format == FORMAT_CSV && i < model->notes.count; i++)
        command_say("note: %s", model->notes.at[i].text);
    return true;
}

int command_report(int argc, char **argv, GError **error)
{
    g_auto(Request) request = {.limit = NO_LIMIT_GIVEN, .load = load_options_new()};
    if (!parse(&request, &argc, &argv, error) || !check(&request, error))
        return 1;
    g_auto(PageSource) source = {0};
    size_t count = (size_t)argc - 1;
    if (!request.html)
        source.model = load_model(request.load, request.view->details, argv + 1, count, error);
    else if (!page_source_load(&source, request.load, &request.web, argv + 1, count, error))
        return 1;
    const Model *model = source.model;
    if (!model || (request.view && !show(&request, model, error)))
        return 1;
    if (request.html && !page_source_save(&source, request.html, error))
        return 1;
    fflush(stdout);
    for (size_t i = 0; i < request.condition_count; i++) {
        if (!condition_check(&request.conditions[i], model, error))
            return 1;
    }
    return 0;
}
