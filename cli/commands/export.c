/* numaprof export: writes profiles in another tool's format, or an anonymous copy. */
#include "cli/export/export.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/load.h"
#include "cli/commands/command.h"
#include "cli/commands/load.h"
#include "cli/export/anonymize.h"
#include "proto/profile_reader.h"
#include "proto/profile_writer.h"
#include "symbolize/classify.h"

#define FORMAT_NAMES "pprof, callgrind, folded, perfetto or nprof"

/* Copies the profile itself, so it needs no model. */
static const Exporter exporter_nprof = {.name = "nprof", .is_binary = true};

static const Exporter *const exporters[] = {&exporter_pprof, &exporter_callgrind, &exporter_folded,
                                            &exporter_perfetto, &exporter_nprof};

typedef struct {
    char *format;
    char *output;
    char *metric;
    gboolean by_access_site;
    gboolean anonymize;
    Anonymizer *anonymizer;
    LoadOptions *load;
    GPtrArray *inputs;
    const Exporter *exporter;
    ExportOptions options;
} Request;

static void request_clear(Request *request)
{
    g_free(request->format);
    g_free(request->output);
    g_free(request->metric);
    anonymizer_free(request->anonymizer);
    load_options_free(request->load);
    g_ptr_array_unref(request->inputs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool is_same_file(const char *a, const char *b)
{
    struct stat left;
    struct stat right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

static bool check_request(Request *request, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++) {
        if (g_strcmp0(request->format, exporters[i]->name) == 0)
            request->exporter = exporters[i];
    }
    for (size_t i = 0; i < PATH_METRIC_COUNT; i++) {
        if (g_str_equal(request->metric ? request->metric : "cost", path_metrics[i].name))
            request->options = (ExportOptions){request->by_access_site, &path_metrics[i]};
    }
    if (!request->exporter) {
        error_set(error, ERROR_USAGE, "export needs a format.\n  Give --format with " FORMAT_NAMES);
        return false;
    }
    if (!request->options.metric)
        return error_set(error, ERROR_USAGE,
                         "there is no metric '%s'.\n"
                         "  Choose cost, remote_cost, samples, remote_samples or stores.",
                         request->metric);
    if (g_strcmp0(request->output, "-") == 0)
        g_clear_pointer(&request->output, g_free);
    if (request->exporter->is_binary && !request->output && isatty(STDOUT_FILENO))
        return error_set(error, ERROR_USAGE, "%s is a binary format.\n  Name a file with -o FILE.",
                         request->format);
    if (request->exporter == &exporter_nprof && request->inputs->len > 1)
        return error_set(error, ERROR_USAGE,
                         "a profile holds one recording.\n  Export each file on its own.");
    for (size_t i = 0; request->output && i < request->inputs->len; i++) {
        if (is_same_file(request->output, request->inputs->pdata[i]))
            return error_set(error, ERROR_USAGE,
                             "the output would overwrite the profile %s.\n"
                             "  Name another file with -o FILE.",
                             request->output);
    }
    return true;
}

static bool parse_request(Request *request, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"format", 0, 0, G_OPTION_ARG_STRING, &request->format, FORMAT_NAMES, "NAME"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output, "Write there, not to stdout",
         "FILE"},
        {"metric", 0, 0, G_OPTION_ARG_STRING, &request->metric,
         "What folded stacks count and pprof shows first (default: cost)", "NAME"},
        {"by-access-site", 0, 0, G_OPTION_ARG_NONE, &request->by_access_site,
         "Leave the allocating calls out of stacks", NULL},
        {"anonymize", 0, 0, G_OPTION_ARG_NONE, &request->anonymize,
         "Drop host, user, command lines and folders", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("--format NAME [FILE...]");
    g_option_context_set_summary(context,
                                 "Writes a profile for another tool, or an anonymous copy of it.");
    g_option_context_add_main_entries(context, entries, NULL);
    load_options_add_to(request->load, context);
    if (!command_parse(context, &argc, &argv, error))
        return false;
    for (int i = 1; i < argc; i++)
        g_ptr_array_add(request->inputs, g_strdup(argv[i]));
    if (argc == 1 && request->format) {
        char *newest = load_newest_profile(error);
        if (!newest)
            return false;
        command_say("reading %s", newest);
        g_ptr_array_add(request->inputs, newest);
    }
    return check_request(request, error);
}

static int open_output(const char *path, GError **error)
{
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : dup(STDOUT_FILENO);
    if (fd < 0)
        error_set_errno(error, errno, "cannot write %s", path ? path : "the output");
    return fd;
}

/* NULL where a profile cannot be read. */
static Anonymizer *anonymizer_for(const GPtrArray *inputs, GError **error)
{
    g_autoptr(Anonymizer) anonymizer = anonymizer_new();
    RecordSink preview = anonymizer_preview_sink(anonymizer);
    for (size_t i = 0; i < inputs->len; i++) {
        g_autoptr(ProfileReader) reader = profile_reader_open(inputs->pdata[i], error);
        if (!reader || !profile_reader_read(reader, &preview, error))
            return NULL;
    }
    return g_steal_pointer(&anonymizer);
}

/* A damaged profile stays incomplete, because its copy is then left without its End. */
static bool copy_profile(const char *from, const char *to, Anonymizer *anonymizer, GError **error)
{
    g_autoptr(ProfileReader) reader = profile_reader_open(from, error);
    int fd = reader ? open_output(to, error) : -1;
    g_autoptr(ProfileWriter) writer =
        fd >= 0 ? profile_writer_new(fd, to ? to : "to stdout", error) : NULL;
    if (!writer)
        return false;
    RecordSink file = profile_writer_sink(writer);
    RecordSink copy = anonymizer ? anonymizer_sink(anonymizer, &file) : file;
    RecordSink sink = classify_sink(&copy);
    if (!profile_reader_read(reader, &sink, error))
        return false;
    if (!profile_reader_damage(reader))
        return profile_writer_close(writer, error);
    command_say("warning: %s is incomplete: %s.", from, profile_reader_damage(reader));
    return profile_writer_flush(writer, error);
}

static void remove_and_free(void *path)
{
    unlink(path);
    g_free(path);
}

/* Every format is made from anonymous copies, so that none can leak on its own. */
static GPtrArray *anonymous_copies(const GPtrArray *inputs, Anonymizer *anonymizer, GError **error)
{
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(remove_and_free);
    for (size_t i = 0; i < inputs->len; i++) {
        char *path = NULL;
        int fd = g_file_open_tmp("numaprof-XXXXXX", &path, error);
        if (fd < 0)
            return NULL;
        close(fd);
        g_ptr_array_add(copies, path);
        if (!copy_profile(inputs->pdata[i], path, anonymizer, error))
            return NULL;
    }
    return g_steal_pointer(&copies);
}

static Model *load_for_export(const Request *request, GError **error)
{
    AnalysisOptions options = {0};
    if (!load_options_resolve(request->load, &options, error))
        return NULL;
    options.details = request->exporter->details;
    options.split_stacks |= request->exporter->uses_paths;
    g_autoptr(GPtrArray) paths = request->anonymize
                                     ? anonymous_copies(request->inputs, request->anonymizer, error)
                                     : g_ptr_array_ref(request->inputs);
    Model *model =
        paths ? model_load(&options, (char **)paths->pdata, paths->len, NULL, error) : NULL;
    for (size_t i = 0; model && !request->anonymize && i < model->profiles.count; i++) {
        const ModelProfile *profile = &model->profiles.at[i];
        if (profile->damage)
            command_say("warning: %s is incomplete: %s.", profile->path, profile->damage);
    }
    return model;
}

static bool export_model(const Request *request, GError **error)
{
    g_autoptr(Model) model = load_for_export(request, error);
    int fd = model ? open_output(request->output, error) : -1;
    if (fd < 0)
        return false;
    FILE *out = fdopen(fd, "w");
    if (!out)
        g_error("out of memory");
    request->exporter->write(model, &request->options, out);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        return error_set_errno(error, errno, "cannot write %s",
                               request->output ? request->output : "the output");
    return true;
}

int command_export(int argc, char **argv, GError **error)
{
    g_auto(Request) request = {.load = load_options_new(),
                               .inputs = g_ptr_array_new_with_free_func(g_free)};
    if (!parse_request(&request, argc, argv, error))
        return 1;
    if (request.anonymize && !(request.anonymizer = anonymizer_for(request.inputs, error)))
        return 1;
    if (request.exporter == &exporter_nprof)
        return !copy_profile(request.inputs->pdata[0], request.output, request.anonymizer, error);
    return !export_model(&request, error);
}
