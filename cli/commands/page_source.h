/* Gathers what a web page shows, for the commands that save or serve one. */
#pragma once

#include "cli/loading/load_options.h"
#include "web/web.h"

/* Start from {0}. It owns what `content` points to, but for the options and the tuning. */
typedef struct {
    WebContent content;
    Model *model;
    Model *baseline;
    Advice *advice;
    char *plan;
} PageSource;

/* Loads the profiles as load_model() does, and the baseline that `web` names. */
bool page_source_load(PageSource *source, LoadOptions *load, const WebOptions *web,
                      char *const *paths, size_t count, GError **error);

/* Writes the page, and tells the user. */
bool page_source_save(const PageSource *source, const char *path, GError **error);

void page_source_clear(PageSource *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PageSource, page_source_clear)
