/* Pairs the sites of two profiles, though the program was edited and rebuilt between them. */
#pragma once

#include "analysis/model/model.h"

typedef struct {
    uint32_t index; /* in its model's list */
    const char *name;
    ModelFrame frame;
    const char *identity; /* of a global, a file or the like; NULL where its code identifies it */
    double bytes;         /* 0 where it has none */
    const Counters *counters;
    const char *label;    /* for people */
    const Matrix *matrix; /* NULL for an access site */
    const char *variable; /* NULL for unknown */
    const ModelFrame *wrappers;
    size_t wrapper_count;
} DiffSite;

typedef enum { MATCH_SAME, MATCH_SHIFTED, MATCH_MOVED, MATCH_ADDED, MATCH_REMOVED } MatchKind;

typedef struct {
    MatchKind kind;
    const DiffSite *before; /* NULL for an added site */
    const DiffSite *after;  /* NULL for a removed one */
} SiteMatch;

/* Takes arrays of DiffSite, and returns one of SiteMatch with each of them once. */
GArray *site_match_all(const GArray *before, const GArray *after);
