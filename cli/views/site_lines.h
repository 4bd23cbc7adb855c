/* The source lines that touched an allocation site's pages first, and those that use it. The model
 * has them instruction by instruction and thread by thread. */
#pragma once

#include "cli/views/node_sums.h"

typedef struct {
    const ModelLine *line;
    const ModelThread *thread; /* the first that touched */
    GHashTable *threads;       /* the set of all that did */
    double bytes;
    double unpinned_bytes;
    double inherited_samples; /* as in SiteToucher */
    double remote_cost;       /* of the samples on the pages that it placed */
    GArray *nodes;            /* of NodeSum, whose samples are the inherited ones */
} TouchingLine;

/* Start from {0}. The touchers must all be of one line. */
void touching_line_add(TouchingLine *sum, const SiteToucher *toucher);
void touching_line_clear(void *line);

/* An array of TouchingLine, by the remote cost that each causes and then by bytes. */
GArray *site_touching_lines(const ModelSite *site);

typedef struct {
    const ModelLine *line;
    Weight weight;
} UsingLine;

/* An array of UsingLine, by remote cost and then by all cost. */
GArray *site_using_lines(const ModelSite *site);
