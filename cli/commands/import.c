/* numaprof import: turns a capture of perf mem or perf c2c into a profile. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "cli/commands/command.h"
#include "cli/import/perf_capture.h"
#include "cli/recording/own_process.h"
#include "cli/recording/profile_output.h"
#include "cli/recording/resolver.h"
#include "symbolize/classify.h"

/* Takes raw records, and passes them on with their names. */
typedef struct {
    Resolver *resolver;
    Sequencer *named;
    RecordSink output;
} Naming;

static bool name_catalog(void *context, const Np__Catalog *catalog, GError **error)
{
    RecordSink sink = resolver_sink(((Naming *)context)->resolver);
    return sink.catalog(sink.context, catalog, error);
}

static bool name_batch(void *context, const Batch *batch, GError **error)
{
    Naming *naming = context;
    RecordSink sink = resolver_sink(naming->resolver);
    if (!sink.batch(sink.context, batch, error))
        return false;
    resolver_collect(naming->resolver, false);
    /* A batch that ends everything may yet be followed by more, where perf marked no rounds. */
    if (batch->watermark_ns != UINT64_MAX)
        resolver_forget(naming->resolver, batch->watermark_ns);
    return sequencer_flush(naming->named, batch->watermark_ns, &naming->output, error);
}

static PerfCapture *open_capture(const char *path, const char *output_path, GError **error)
{
    struct stat input, output;
    if (stat(path, &input) != 0) {
        error_set_errno(error, errno, "cannot read %s", path);
        return NULL;
    }
    if (!S_ISREG(input.st_mode)) {
        error_set(error, ERROR_UNSUPPORTED, "%s is not a plain file.\n  %s", path,
                  S_ISDIR(input.st_mode)
                      ? "Join a capture in several files:  perf inject -i FOLDER -o perf.data"
                      : "Save the capture to one first.");
        return NULL;
    }
    if (stat(output_path, &output) == 0 && output.st_dev == input.st_dev &&
        output.st_ino == input.st_ino) {
        error_set(error, ERROR_USAGE, "%s is the capture itself.\n  Give -o another name.",
                  output_path);
        return NULL;
    }
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    g_autoptr(GBytes) contents = file ? g_mapped_file_get_bytes(file) : NULL;
    return contents ? perf_capture_new(contents, path, error) : NULL;
}

static bool write_profile(PerfCapture *capture, const char *path, GError **error)
{
    g_autoptr(ProfileOutput) output = profile_output_open(path, UINT64_MAX, error);
    if (!output)
        return false;
    g_autoptr(Sequencer) named = sequencer_new();
    g_autoptr(Resolver) resolver = resolver_new(named, false);
    RecordSink file = profile_output_sink(output);
    Naming naming = {resolver, named, classify_sink(&file)};
    if (!perf_capture_read(capture, &(RecordSink){name_catalog, name_batch, &naming}, error))
        return false;
    resolver_collect(resolver, true);

    Np__End end = NP__END__INIT;
    end.time_ns = perf_capture_end_ns(capture);
    end.reason = "the capture ended";
    return sequencer_flush(named, UINT64_MAX, &naming.output, error) &&
           profile_output_commit(output, error) &&
           profile_output_close(output, perf_capture_is_cut(capture) ? NULL : &end, error);
}

int command_import(int argc, char **argv, GError **error)
{
    g_autofree char *output_path = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
         "Write the profile here (default: PERF_DATA.nprof)", "FILE"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("PERF_DATA");
    g_option_context_set_summary(
        context, "Turns a capture of perf mem or perf c2c into a profile. The best capture is:\n"
                 "  sudo perf mem record --phys-data --sample-cpu -- COMMAND");
    g_option_context_add_main_entries(context, entries, NULL);
    if (!command_parse(context, &argc, &argv, error))
        return 1;
    if (argc != 2) {
        error_set(
            error, ERROR_USAGE,
            "import takes one capture.\n  For example:  numaprof import perf.data -o app.nprof");
        return 1;
    }
    if (!output_path)
        output_path = g_strconcat(argv[1], ".nprof", NULL);

    Inheritance unused;
    own_process_prepare(&unused);
    g_autoptr(PerfCapture) capture = open_capture(argv[1], output_path, error);
    if (!capture || !write_profile(capture, output_path, error))
        return 1;
    if (perf_capture_is_cut(capture))
        command_say("%s is cut short or damaged, so the profile is marked incomplete.", argv[1]);
    if (perf_capture_left_out(capture))
        command_say("%s", perf_capture_left_out(capture));
    command_say("wrote %" PRIu64 " samples to %s", perf_capture_sample_count(capture), output_path);
    return 0;
}
