/* The web view: one page to explore a model in, saved to a file or served on loopback. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/findings/advice.h"

/* Start from {0}. */
typedef struct {
    char **source_maps; /* OLD=NEW */
    char **baselines;   /* the words that name the job to compare with, or NULL */
    gboolean omits_sources;
} WebOptions;

/* --source-map, --baseline and --no-sources, which parsing the command line fills in. */
void web_options_add_to(WebOptions *options, GOptionContext *context);
void web_options_clear(WebOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WebOptions, web_options_clear)

/* Fails in a build without the web view. Ask before the work of loading a model. */
bool web_check_available(GError **error);

/* One candidate of `numaprof tune`. What was not measured is NAN. */
typedef struct {
    const char *name;
    const char *verdict;
    const char *failure; /* or NULL */
    double seconds;
    double speedup;
    double speedup_low;
    double speedup_high;
} WebCandidate;

typedef struct {
    const char *conclusion;
    double baseline_seconds;
    double confidence; /* of the intervals */
    const WebCandidate *candidates;
    size_t count;
} WebTuning;

#define WEB_DETAILS (DETAIL_ALL & ~(DETAIL_PLACED | DETAIL_SITE_BINS))

/* What a page shows. */
typedef struct {
    const Model *model; /* with WEB_DETAILS */
    /* What the model was loaded with. Its files are read once more, to cut them into slices of
     * time. */
    AnalysisOptions analysis;
    const Advice *advice;
    const char *plan;        /* the text of a plan file to download, or NULL */
    const WebTuning *tuning; /* or NULL */
    const Model *baseline;   /* that of WebOptions.baselines, or NULL */
    const WebOptions *options;
} WebContent;

/* `*left_out` gets the number of sites, functions and files whose detail had no room. */
bool web_write_html(const WebContent *content, const char *path, size_t *left_out, GError **error);

/* Tells the user where the page is. The address holds a token that keeps other users out. */
typedef bool WebAnnounceFn(const char *url, uint16_t port, GError **error);

/* Serves until SIGINT, SIGTERM or SIGHUP. Port 0 takes any free one. */
bool web_serve(const WebContent *content, uint16_t port, WebAnnounceFn *announce, GError **error);
