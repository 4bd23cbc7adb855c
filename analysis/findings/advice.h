/* Turns a model into findings: what is wrong, how we know, and what to change. */
#pragma once

#include "analysis/findings/action.h"
#include "analysis/findings/gain.h"

#define ADVICE_DETAILS (DETAIL_PARTS | DETAIL_CACHE_LINES | DETAIL_HUGE_PAGES | DETAIL_FIELDS)

typedef struct {
    const char *role; /* allocated, first-touched, used or written */
    const char *name;
    ModelFrame frame;
} FindingLine;

typedef struct {
    const ModelSite *site;
    double cost; /* its part of the finding's */
    /* For each of the equal parts of a block, the node whose threads use it most. A part without
     * samples goes with its neighbours. All are NODE_UNKNOWN where the nodes do not keep to parts
     * of their own. */
    uint16_t split[SITE_PARTS];
} FindingSite;

/* One cause. */
typedef struct {
    const char *rule;
    const ModelSite *site; /* the costliest of `sites`, or NULL for a finding on the whole run */
    GArray *sites;         /* of FindingSite: all that have this cause, costliest first */
    GArray *actions;       /* of Action, best first */
    Stake stake;
    double cost;       /* at stake, and counted under no other finding */
    double cost_share; /* of the run's cost or what else finding_share_basis() says */
    Gain gain;         /* the most that its fix could win */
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

/* Whether enough is at stake, beyond the other findings, to give its share and its gain. */
bool finding_has_stake(const Finding *finding);

/* What its cost_share is a share of, in words. */
const char *finding_share_basis(const Finding *finding);

Advice *advice_new(const Model *model);
void advice_free(Advice *advice);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Advice, advice_free)
