/* The user's frames of an allocation's stack, among which its site is chosen once all profiles are
 * merged. */
#pragma once

#include "analysis/model/model.h"
#include "analysis/replay/catalog.h"

typedef struct {
    ModelFrame frame;
    const ModelModule *module;
    const char *name; /* "file.c:12", or "module+0x1a2b" */
    const char *key;  /* of that line and its variable; equal keys are the same pointer */
    size_t depth;     /* of its location in the stack */
    bool is_skipped;  /* by the user's pattern */
    BlockUse use;
} CallStep;

/* From a path's first block until it next had none. */
typedef struct {
    uint32_t profile;
    uint32_t tid;
    uint64_t begin_ns;
    uint64_t end_ns;
} Lifetime;

typedef struct {
    LIST_OF(CallStep) steps;     /* innermost first; empty for a site that is settled already */
    LIST_OF(uint32_t) locations; /* the whole stack, in the merger's locations */
    const char *container;
    const char *given_name; /* what the program called the block at run time */
    GArray *lifetimes;      /* NULL for none */
    size_t site_step;       /* the result of wrappers_find_sites() */
} CallPath;

/* Sets each path's `site_step` to its first step that does not allocate for its caller. With
 * `keep_wrappers`, only skipped steps are passed over. */
void wrappers_find_sites(CallPath *paths, size_t count, bool keep_wrappers);
