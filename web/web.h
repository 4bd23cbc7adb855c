/* The web view: one page to explore a model in, saved to a file or served on loopback. */
#pragma once

#include "analysis/analysis.h"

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

/* What a page shows. */
typedef struct {
    const Model *model; /* with DETAIL_ALL */
    /* What the model was loaded with. Its files are read once more, to cut them into slices of
     * time. */
    AnalysisOptions analysis;
    const Model *baseline; /* that of WebOptions.baseline, or NULL */
    const WebOptions *options;
} WebContent;

/* `*left_out` gets the number of sites, functions and files whose detail had no room. */
bool web_write_html(const WebContent *content, const char *path, size_t *left_out, GError **error);

/* Tells the user where the page is. The address holds a token that keeps other users out. */
typedef bool WebAnnounceFn(const char *url, uint16_t port, GError **error);

/* Serves until SIGINT, SIGTERM or SIGHUP. Port 0 takes any free one. */
bool web_serve(const WebContent *content, uint16_t port, WebAnnounceFn *announce, GError **error);
