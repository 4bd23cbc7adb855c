/* numaprof annotate: source, or assembly under its source, with counters beside each line. */
#include "cli/annotate/listing.h"
#include "cli/commands/command.h"
#include "cli/commands/load.h"

enum { DEFAULT_CONTEXT = 3, DEFAULT_TEXT_LIMIT = 10, UNSET = G_MININT };

typedef struct {
    gboolean assembly;
    gboolean all_lines;
    int context;
    int limit;
    char *file_pattern;
    char *format_name;
    ResultFormat format;
    ListingOptions listing;
} AnnotateOptions;

static void annotate_options_clear(AnnotateOptions *options)
{
    g_free(options->file_pattern);
    g_free(options->format_name);
    g_strfreev(options->listing.source_maps);
    g_clear_pointer(&options->listing.file, g_regex_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AnnotateOptions, annotate_options_clear)

static void add_options(AnnotateOptions *options, GOptionContext *context)
{
    const GOptionEntry entries[] = {
        {"asm", 0, 0, G_OPTION_ARG_NONE, &options->assembly,
         "Show each function's instructions, under their source lines", NULL},
        {"file", 0, 0, G_OPTION_ARG_STRING, &options->file_pattern,
         "Show only the source files whose path matches", "REGEX"},
        {"context", 'C', 0, G_OPTION_ARG_INT, &options->context,
         "Lines to show around each one with counters (default: 3)", "N"},
        {"all-lines", 0, 0, G_OPTION_ARG_NONE, &options->all_lines,
         "Show whole files, or whole functions", NULL},
        {"limit", 0, 0, G_OPTION_ARG_INT, &options->limit,
         "Files or functions to show; 0 for all (default for text: 10)", "N"},
        {"source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->listing.source_maps,
         "Look in NEW for the sources that were compiled in OLD; may be repeated", "OLD=NEW"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &options->format_name, "text, json or csv", "NAME"},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_add_main_entries(context, entries, NULL);
}

static bool check_options(AnnotateOptions *options, GError **error)
{
    if (!source_maps_check(options->listing.source_maps, error) ||
        (options->format_name &&
         !result_parse_format(options->format_name, &options->format, error)))
        return false;
    if (options->limit == UNSET)
        options->limit = options->format == FORMAT_TEXT ? DEFAULT_TEXT_LIMIT : 0;
    if (options->context < 0 || options->limit < 0)
        return error_set(error, ERROR_USAGE, "--context and --limit take a number from 0.");
    options->listing.context = options->all_lines ? G_MAXINT : (unsigned)options->context;
    options->listing.limit = (unsigned)options->limit;
    g_autoptr(GError) cause = NULL;
    if (options->file_pattern &&
        !(options->listing.file = g_regex_new(options->file_pattern, G_REGEX_RAW, 0, &cause)))
        return error_set(error, ERROR_USAGE, "--file: %s", cause->message);
    return true;
}

static const char *why_empty(const Model *model, const AnnotateOptions *options)
{
    if (model->total.value[COUNTER_SAMPLES] == 0)
        return "No sample has a data address. Record for longer, or leave out the filters.";
    if (options->file_pattern)
        return "No source file that has counters matches --file.";
    return options->assembly ? "No sample lies in a program or a library."
                             : "No sample has a source line. Compile with -g, or use --asm.";
}

static void print_text(const Listing *listing, const AnnotateOptions *options)
{
    const Model *model = listing->model;
    Page page = page_for(stdout);
    if (model->prediction)
        page_paragraph(&page, "", "%s", model->prediction);
    if (model->filter)
        page_paragraph(&page, "Only: ", "%s", model->filter);
    if (listing->sections->len == 0)
        page_paragraph(&page, "", "%s", why_empty(model, options));
    listing_print(listing, &page);
}

int command_annotate(int argc, char **argv, GError **error)
{
    g_auto(AnnotateOptions) options = {.context = DEFAULT_CONTEXT, .limit = UNSET};
    g_autoptr(LoadOptions) load = load_options_new();
    g_autoptr(GOptionContext) context = g_option_context_new("[FILE...]");
    g_option_context_set_summary(
        context, "Shows code with what each line accesses, touches first and allocates.");
    add_options(&options, context);
    load_options_add_to(load, context);
    if (!command_parse(context, &argc, &argv, error) || !check_options(&options, error))
        return 1;
    g_autoptr(Model) model = load_model(load, 0, argv + 1, (size_t)argc - 1, error);
    if (!model)
        return 1;

    g_autoptr(Listing) listing = options.assembly ? listing_of_assembly(model, &options.listing)
                                                  : listing_of_source(model, &options.listing);
    if (options.format == FORMAT_TEXT) {
        print_text(listing, &options);
        return 0;
    }
    g_autoptr(Result) result = listing_result(listing);
    if (options.format == FORMAT_JSON) {
        g_autoptr(json_object) summary = listing_summary_to_json(listing);
        result_write_json(result, summary, stdout);
    } else {
        result_write_csv(result, stdout);
    }
    return 0;
}
