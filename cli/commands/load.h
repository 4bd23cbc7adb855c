/* Gets a model from the files of a command line, and keeps the user informed meanwhile. */
#pragma once

#include "cli/loading/load_options.h"

/* Merges the files by source site. Without any it takes the newest *.nprof in the folder and says
 * which. It warns of a cut file, and shows a progress bar on a terminal. `options` may be NULL;
 * `details` are ModelDetail bits. */
Model *load_model(LoadOptions *options, unsigned details, char *const *paths, size_t count,
                  GError **error);

/* The newest *.nprof in the current folder, for g_free(). */
char *load_newest_profile(GError **error);
