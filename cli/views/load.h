/* Gets a model from profile files, with the options that all reading commands share. */
#pragma once

#include "analysis/analysis.h"

/* --thread, --time, --module, --function, --skip-frames, --stacks, --hbm-nodes, --emulate-nodes
 * and --topology. */
typedef struct LoadOptions LoadOptions;

LoadOptions *load_options_new(void);

/* Adds the options to a command line, whose parsing fills them in. */
void load_options_add_to(LoadOptions *options, GOptionContext *context);

/* Merges the files by source site. Without any it takes the newest *.nprof in the folder and says
 * which. It warns of a cut file, and shows a progress bar on a terminal. `options` may be NULL;
 * `details` are ModelDetail bits. */
Model *load_model(LoadOptions *options, unsigned details, char *const *paths, size_t count,
                  GError **error);

/* The same with options set by the caller, and in silence. */
Model *load_model_quietly(const AnalysisOptions *options, char *const *paths, size_t count,
                          GError **error);

/* After parsing: the options as the analysis takes them, valid while `options` is. */
bool load_options_resolve(LoadOptions *options, AnalysisOptions *resolved, GError **error);

/* Compiles an option's regular expression, unless the text is NULL. */
bool load_compile_pattern(const char *option, const char *text, GRegex **pattern, GError **error);

/* The newest *.nprof in the current folder, for g_free(). */
char *load_newest_profile(GError **error);

void load_options_free(LoadOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoadOptions, load_options_free)
