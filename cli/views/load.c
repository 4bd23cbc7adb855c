/* Reads profile files one after the other, and merges their analyses. */
#include "cli/views/load.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/model/merger.h"
#include "base/clock.h"
#include "cli/commands/command.h"
#include "proto/read_ahead.h"

enum { BAR_WIDTH = 30, QUIET_START_MS = 300, REDRAW_MS = 100, MOST_WARNINGS = 10 };

typedef struct {
    bool is_shown; /* stderr is a terminal, and the caller does not want silence */
    bool is_drawn;
    uint64_t next_draw_ns;
    double readings; /* of a file; a prediction takes two */
    double readings_done;
    ProfileReader *reader;
} Progress;

static void draw(void *context)
{
    Progress *progress = context;
    uint64_t now_ns = clock_now_ns();
    if (!progress->is_shown || now_ns < progress->next_draw_ns)
        return;
    progress->next_draw_ns = now_ns + REDRAW_MS * NS_PER_MS;
    progress->is_drawn = true;
    double within = (double)profile_reader_position(progress->reader) /
                    (double)MAX(profile_reader_bytes(progress->reader), 1);
    double done = (progress->readings_done + MIN(within, 1)) / progress->readings;
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < done * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\rnumaprof: reading [%s] %3.0f%%", bar, 100 * done);
}

static void erase(Progress *progress)
{
    if (progress->is_drawn)
        fputs("\r\033[K", stderr);
    progress->is_drawn = false;
}

static bool read_into(Progress *progress, RecordSink sink, GError **error)
{
    bool succeeded = profile_read_ahead(progress->reader, &sink, draw, progress, error);
    progress->readings_done++;
    return succeeded;
}

static bool add_file(Merger *merger, const AnalysisOptions *options, const char *path,
                     Progress *progress, GError **error)
{
    g_autoptr(ProfileReader) reader = profile_reader_open(path, error);
    if (!reader)
        return false;
    progress->reader = reader;
    g_autoptr(Analysis) analysis = analysis_new(options);
    if ((options->emulated && !read_into(progress, analysis_preview_sink(analysis), error)) ||
        !read_into(progress, analysis_sink(analysis), error))
        return false;
    analysis_forget_memory(analysis);
    return merger_add(merger, analysis, path, profile_reader_damage(reader), error);
}

static size_t memory_limit(void)
{
    const size_t least = (size_t)1 << 30;
    long pages = sysconf(_SC_PHYS_PAGES);
    return MAX(least, pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) / 2 : 0);
}

static Model *load(AnalysisOptions options, char *const *paths, size_t count, bool shows_progress,
                   GError **error)
{
    if (count == 0) {
        error_set(error, ERROR_USAGE, "no profile was given");
        return NULL;
    }
    Progress progress = {
        .is_shown = shows_progress,
        .next_draw_ns = clock_now_ns() + QUIET_START_MS * NS_PER_MS,
        .readings = (double)count * (options.emulated ? 2 : 1),
    };
    if (options.memory_limit == 0)
        options.memory_limit = memory_limit();
    g_autoptr(Merger) merger = merger_new(&options);
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < count; i++, options.profile++)
        succeeded = add_file(merger, &options, paths[i], &progress, error);
    Model *model = succeeded ? merger_finish(g_steal_pointer(&merger)) : NULL;
    erase(&progress);
    return model;
}

Model *load_model_quietly(const AnalysisOptions *options, char *const *paths, size_t count,
                          GError **error)
{
    return load(options ? *options : (AnalysisOptions){0}, paths, count, false, error);
}

char *load_newest_profile(GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(".", 0, error);
    if (!folder)
        return NULL;
    char *newest = NULL;
    int64_t newest_ns = 0;
    for (const char *name; (name = g_dir_read_name(folder));) {
        struct stat status;
        if (!g_str_has_suffix(name, ".nprof") || stat(name, &status) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        int64_t ns = (int64_t)((uint64_t)status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec);
        if (!newest || ns > newest_ns || (ns == newest_ns && g_strcmp0(name, newest) > 0)) {
            g_free(newest);
            newest = g_strdup(name);
            newest_ns = ns;
        }
    }
    if (!newest)
        error_set(error, ERROR_NOT_FOUND,
                  "there is no *.nprof file in this folder.\n"
                  "  Name a profile, or make one with:  numaprof record -- ./app");
    return newest;
}

static void warn_of_damage(const Model *model)
{
    size_t warnings = 0;
    for (size_t i = 0; i < model->profiles.count; i++) {
        const ModelProfile *profile = &model->profiles.at[i];
        if (profile->damage && warnings++ < MOST_WARNINGS)
            command_say("warning: %s is incomplete: %s", profile->path, profile->damage);
    }
    if (warnings > MOST_WARNINGS)
        command_say("warning: %zu more profiles are incomplete", warnings - MOST_WARNINGS);
}

Model *load_model(LoadOptions *options, unsigned details, char *const *paths, size_t count,
                  GError **error)
{
    AnalysisOptions resolved;
    if (!load_options_resolve(options, &resolved, error))
        return NULL;
    resolved.details = details;
    g_autofree char *newest = count == 0 ? load_newest_profile(error) : NULL;
    if (count == 0 && !newest)
        return NULL;
    if (newest)
        command_say("reading %s, the newest profile here", newest);
    Model *model =
        load(resolved, newest ? &newest : paths, MAX(count, 1), isatty(STDERR_FILENO), error);
    if (model)
        warn_of_damage(model);
    return model;
}
