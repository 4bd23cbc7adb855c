/* What the ids of a profile's records stand for in the model. The model's own sites and lines are
 * too large to stay in the caches, so this is worked out once for each id. */
#pragma once

#include "web/slices.h"

#define NO_INDEX UINT32_MAX

typedef struct {
    uint32_t site; /* or NO_INDEX, as are the others */
    uint32_t stack;
    const Tables *detail; /* the site's, or NULL */
} OwnerIndex;

typedef struct {
    uint32_t line;
    uint32_t location;
    Cells *routine; /* its routine's ROUTINE_LOCATIONS, or NULL */
} LocationIndex;

typedef struct {
    OwnerIndex owner;
    LocationIndex code;
    uint32_t thread;
    uint32_t slice;
} Subject;

typedef struct SliceIds SliceIds;

/* Borrows all three. */
SliceIds *slice_ids_new(const Model *model, const CodeIndex *code, const Slices *slices);

/* Fails for a record that the model lacks, which means that the file has changed. The records of
 * one profile must come together. */
bool slice_ids_identify(SliceIds *ids, const FirstTouch *record, Subject *subject);

void slice_ids_free(SliceIds *ids);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SliceIds, slice_ids_free)
