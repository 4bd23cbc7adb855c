#include "cli/commands/load.h"

#include <sys/stat.h>

#include "analysis/load.h"
#include "base/clock.h"
#include "cli/commands/command.h"
#include "cli/output/progress_bar.h"

enum { MOST_WARNINGS = 10 };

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
    ProgressBar bar = progress_bar_start();
    Model *model = model_load(&resolved, newest ? &newest : paths, MAX(count, 1),
                              &(LoadProgress){progress_bar_draw, &bar}, error);
    progress_bar_erase(&bar);
    if (model)
        warn_of_damage(model);
    return model;
}
