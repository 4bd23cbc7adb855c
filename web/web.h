/* The web view: one page to explore a model in, saved to a file or served on loopback. */
#pragma once

#include "cli/commands/load.h"

/* Start from {0}. */
typedef struct {
    char **source_maps; /* OLD=NEW */
    char *baseline;     /* a profile to compare with, or NULL */
    gboolean omits_sources;
} WebOptions;

/* --source-map, --baseline and --no-sources, which parsing the command line fills in. */
void web_options_add_to(WebOptions *options, GOptionContext *context);
void web_options_clear(WebOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WebOptions, web_options_clear)

/* Fails in a build without the web view. Ask before the work of loading a model. */
bool web_check_available(GError **error);

/* For both: `model` has DETAIL_ALL and was loaded with `load`. Its files are read once more, to
 * cut them into slices of time. */
bool web_write_html(const Model *model, LoadOptions *load, const WebOptions *options,
                    const char *path, GError **error);

/* Prints the address and serves until SIGINT, SIGTERM or SIGHUP. Port 0 takes any free one. */
bool web_serve(const Model *model, LoadOptions *load, const WebOptions *options, uint16_t port,
               GError **error);
