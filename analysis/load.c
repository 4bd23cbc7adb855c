#include "analysis/load.h"

#include <unistd.h>

#include "base/error.h"
#include "proto/read_ahead.h"

typedef struct {
    const LoadProgress *progress;
    double passes; /* one for each file, and two for a prediction */
    double passes_done;
    ProfileReader *reader;
} Reading;

static void report_progress(void *context)
{
    const Reading *reading = context;
    if (!reading->progress)
        return;
    double within = (double)profile_reader_position(reading->reader) /
                    (double)MAX(profile_reader_bytes(reading->reader), 1);
    reading->progress->report(reading->progress->context,
                              (reading->passes_done + MIN(within, 1)) / reading->passes);
}

static bool read_into(Reading *reading, const AnalysisOptions *options, RecordSink last,
                      GError **error)
{
    RecordSink sink = options->classify ? options->classify(&last) : last;
    bool succeeded = profile_read_ahead(reading->reader, &sink, report_progress, reading, error);
    reading->passes_done++;
    return succeeded;
}

static bool add_file(Merger *merger, const AnalysisOptions *options, const char *path,
                     Reading *reading, GError **error)
{
    g_autoptr(ProfileReader) reader = profile_reader_open(path, error);
    if (!reader)
        return false;
    reading->reader = reader;
    g_autoptr(Analysis) analysis = analysis_new(options);
    if ((options->emulated &&
         !read_into(reading, options, analysis_preview_sink(analysis), error)) ||
        !read_into(reading, options, analysis_sink(analysis), error))
        return false;
    analysis_forget_memory(analysis);
    analysis_wait(analysis);
    return !merger || analysis_merge(analysis, merger, path, profile_reader_damage(reader), error);
}

static size_t memory_limit(void)
{
    const size_t least = (size_t)1 << 30;
    long pages = sysconf(_SC_PHYS_PAGES);
    return MAX(least, pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) / 2 : 0);
}

static AnalysisOptions with_memory_limit(const AnalysisOptions *options)
{
    AnalysisOptions own = *options;
    if (own.memory_limit == 0)
        own.memory_limit = memory_limit();
    return own;
}

/* `merger` may be NULL. */
static bool add_files(Merger *merger, AnalysisOptions options, char *const *paths, size_t count,
                      const LoadProgress *progress, GError **error)
{
    Reading reading = {progress, .passes = (double)count * (options.emulated ? 2 : 1)};
    for (size_t i = 0; i < count; i++, options.profile++) {
        if (!add_file(merger, &options, paths[i], &reading, error))
            return false;
    }
    return true;
}

Model *model_load(const AnalysisOptions *options, char *const *paths, size_t count,
                  const LoadProgress *progress, GError **error)
{
    if (count == 0) {
        error_set(error, ERROR_USAGE, "no profile was given");
        return NULL;
    }
    AnalysisOptions own = with_memory_limit(options);
    own.merges_profiles = count > 1;
    g_autoptr(Merger) merger = merger_new(&own);
    if (!add_files(merger, own, paths, count, progress, error))
        return NULL;
    return merger_finish(g_steal_pointer(&merger));
}

bool profiles_observe(const AnalysisOptions *options, char *const *paths, size_t count,
                      GError **error)
{
    AnalysisOptions own = with_memory_limit(options);
    own.observer.runs_alone = true;
    return add_files(NULL, own, paths, count, NULL, error);
}
