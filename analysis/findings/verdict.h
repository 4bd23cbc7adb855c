/* The conclusion on a whole run: can its placement be judged, and how good is it? The terminal,
 * JSON, --fail-if, the advice and the web page all take it from here. */
#pragma once

#include "analysis/model/model.h"

/* What keeps a remote share from being trusted. */
typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_TOO_FEW_SAMPLES, /* under ENOUGH_SAMPLES effective ones */
    OBSTACLE_UNPLACED,        /* over half of the memory cost is on pages whose node is unknown */
} Obstacle;

/* The one rule for "can this be judged", for a run, a site, a line or a thread. */
Obstacle counters_obstacle(const Counters *counters);

/* Whether OBSTACLE_UNPLACED applies, however few the samples are. */
bool counters_are_mostly_unplaced(const Counters *counters);

/* The share of the cost that may be remote without our knowing; 0 where there is no cost. */
double counters_unplaced_share(const Counters *counters);

typedef enum {
    PLACEMENT_TOO_FEW_SAMPLES,
    PLACEMENT_ONE_NODE,
    PLACEMENT_UNKNOWN,       /* OBSTACLE_UNPLACED */
    PLACEMENT_GOOD,          /* little is remote, and nearly all is placed */
    PLACEMENT_GOOD_IF_KNOWN, /* little is remote, but a notable part is not placed */
    PLACEMENT_REMOTE,
} PlacementVerdict;

/* Points into its model. */
typedef struct {
    PlacementVerdict placement;
    bool is_prediction;
    Share remote;
    double unplaced_share;
    const ModelSite *worst_site; /* PLACEMENT_REMOTE: the one with the most remote cost */
    double worst_site_share;     /* of the remote cost */
} Verdict;

Verdict verdict_of(const Model *model);

/* Whether the remote share says something about a machine of several nodes. */
bool verdict_is_judged(const Verdict *verdict);

/* Such as "too-few-samples" or "remote", for programs. */
const char *placement_verdict_name(PlacementVerdict placement);

/* The verdict on the placement in a sentence or two, for g_free(). */
char *verdict_describe(const Verdict *verdict);
