/* The views of `numaprof report`. Each is one file, and one row of the table in view.c. */
#pragma once

#include "cli/output/text.h"

typedef struct {
    const char *name; /* its option, without the dashes */
    const char *help;
    unsigned details; /* the ModelDetail bits that it needs */
    size_t text_rows; /* how many rows text shows unless --limit says; 0 for all */
    /* Adds rows, costliest first, and may add to the summary. */
    void (*build)(const Model *model, Result *result);
    /* The text between the common heading and the notes, of the rows left by sort and limit. */
    void (*print)(const Model *model, const Result *result, const Page *page);
} View;

extern const View view_summary, view_alloc_sites, view_access_sites, view_first_touches,
    view_threads, view_regions, view_cache_lines, view_matrix, view_pinning, view_timeline,
    view_parts, view_ranks, view_advice;

/* Ends with NULL. The first is the default. */
extern const View *const views[];

const View *view_find(const char *name);

/* How many rows text shows unless --limit says. */
size_t view_text_rows(const View *view, const Result *result);

Result *view_build(const View *view, const Model *model);
void view_write(const View *view, const Model *model, const Result *result, ResultFormat format,
                FILE *out);
