/* The command-line options that shape a model, which all reading commands share. */
#pragma once

#include "analysis/analysis.h"

/* The filters, the ways of naming sites, and the machine of a prediction. */
typedef struct LoadOptions LoadOptions;

LoadOptions *load_options_new(void);

/* Adds the options to a command line, whose parsing fills them in. */
void load_options_add_to(LoadOptions *options, GOptionContext *context);

/* After parsing: the options as the analysis takes them, valid while `options` is. */
bool load_options_resolve(LoadOptions *options, AnalysisOptions *resolved, GError **error);

/* Compiles an option's regular expression, unless the text is NULL. */
bool load_compile_pattern(const char *option, const char *text, GRegex **pattern, GError **error);

void load_options_free(LoadOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoadOptions, load_options_free)
