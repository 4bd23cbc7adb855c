/* The views of `numaprof report`. Each is one file, and one row of the table in view.c. */
#pragma once

#include "cli/output/result.h"
#include "cli/output/shares.h"

typedef struct {
    const char *name; /* its option, without the dashes */
    const char *help;
    unsigned details; /* the ModelDetail bits that it needs */
    /* Adds rows, costliest first. */
    void (*build)(const Model *model, Result *result);

    /* For JSON and CSV. */
    RowWriter writer;
    void (*put_summary)(json_object *summary, const Result *result); /* its own fields, or NULL */

    /* The text between the common heading and the notes, of the rows left by sort and limit. */
    void (*print)(const Result *result, const Page *page);
    size_t text_rows; /* how many rows text shows unless --limit says; 0 for all */
    bool (*is_trivial)(const void *item); /* NULL, or picks the last rows that text can spare */
    bool keeps_order;                     /* text does not rank the rows by their memory cost */
    bool hides_omitted;                   /* text does not say how many rows were left out */
    const char *next_step;                /* NULL, or the sentence that ends the text */
} View;

extern const View view_summary, view_alloc_sites, view_access_sites, view_first_touches,
    view_threads, view_regions, view_fields, view_cache_lines, view_matrix, view_pinning,
    view_timeline, view_parts, view_ranks, view_advice, view_what_if;

/* Ends with NULL. The first is the default. */
extern const View *const views[];

/* How many rows text shows unless --limit says. */
size_t view_text_rows(const View *view, const Result *result);

Result *view_build(const View *view, const Model *model);
void view_write(const View *view, const Result *result, ResultFormat format, FILE *out);
