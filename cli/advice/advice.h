/* Turns a model into findings: what is wrong, how we know, and what to change. */
#pragma once

#include "analysis/model/model.h"

#define ADVICE_DETAILS (DETAIL_PARTS | DETAIL_CACHE_LINES | DETAIL_HUGE_PAGES)

typedef struct {
    const char *role; /* allocated, first-touched, used or written */
    const char *name;
    ModelFrame frame;
} FindingLine;

typedef struct {
    const char *rule;
    const ModelSite *site; /* NULL for a finding on the whole run */
    double cost;           /* at stake, and counted under no other finding */
    GString *title;
    GString *evidence;
    GString *fix;  /* prose; lines indented by two are code or commands */
    GArray *lines; /* of FindingLine */
} Finding;

typedef struct {
    const char *rule;
    const char *reason;
} UncheckedRule;

/* Points into its model. */
typedef struct {
    GPtrArray *findings; /* costliest first */
    GArray *unchecked;   /* of UncheckedRule */
} Advice;

Advice *advice_new(const Model *model);
void advice_free(Advice *advice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Advice, advice_free)
