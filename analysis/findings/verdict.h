/* The conclusion on a whole run: what limits it, how good its placement is, and what there is to
 * win. The terminal, JSON, --fail-if, the advice and the web page all take it from here. */
#pragma once

#include "analysis/findings/gain.h"

/* Shares of the cost at which the verdict changes. */
#define LITTLE_REMOTE 0.05
#define MUCH_UNPLACED 0.1
#define MOSTLY_UNPLACED 0.5
#define LITTLE_MEMORY 0.1

/* What keeps a remote share from being trusted. */
typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_TOO_FEW_SAMPLES, /* under ENOUGH_SAMPLES effective ones */
    OBSTACLE_UNPLACED,        /* over half of the memory cost is on pages whose node is unknown */
} Obstacle;

/* The one rule for "can this be judged", for a run, a site, a line or a thread. */
Obstacle counters_obstacle(const Counters *counters);

/* Whether OBSTACLE_UNPLACED applies, however few the samples are. */
bool weight_is_mostly_unplaced(const Weight *weight);
bool counters_are_mostly_unplaced(const Counters *counters);

/* Whether so little of the cost goes to memory that it does not matter where the pages live. */
bool weight_hardly_uses_memory(const Weight *weight);
bool counters_hardly_use_memory(const Counters *counters);

/* Whether a remote share is worth giving as a figure and, if not, why. */
typedef enum { SHARE_FIGURE, SHARE_NO_COST, SHARE_CACHED, SHARE_WAITING, SHARE_UNKNOWN } ShareKind;

ShareKind weight_share_kind(const Weight *weight);

/* The word that stands in place of the figure, or NULL for SHARE_FIGURE. */
const char *share_kind_word(ShareKind kind);

/* The share of the cost that may be remote without our knowing; 0 where there is no cost. */
double counters_unplaced_share(const Counters *counters);

typedef enum {
    PLACEMENT_TOO_FEW_SAMPLES,
    PLACEMENT_ONE_NODE,
    PLACEMENT_UNKNOWN,       /* OBSTACLE_UNPLACED */
    PLACEMENT_NO_TRAFFIC,    /* next to none of the time goes to memory */
    PLACEMENT_MINOR,         /* the remote cost is small beside that of the cached accesses */
    PLACEMENT_GOOD,          /* little is remote, and nearly all is placed */
    PLACEMENT_GOOD_IF_KNOWN, /* little is remote, but a notable part is not placed */
    PLACEMENT_REMOTE,
} PlacementVerdict;

/* Points into its model. */
typedef struct {
    const Model *model;
    PlacementVerdict placement;
    Share remote;                /* of the memory cost */
    const ModelSite *worst_site; /* PLACEMENT_REMOTE: the one with the most remote cost */
    double worst_site_share;     /* of the remote cost */
    Gain gain;                   /* of a perfect placement */
} Verdict;

Verdict verdict_of(const Model *model);

/* Such as "too-few-samples" or "remote", for programs. */
const char *placement_verdict_name(PlacementVerdict placement);

/* Such as "page faults", or "memory or cache" where a profile cannot tell those apart. */
const char *time_use_in_words(const Model *model, TimeUse use);

/* A sentence on what limits the run. */
const char *verdict_limit_in_words(const Model *model);

/* Each of these gives a sentence or two, for g_free(). */

/* Where the CPU time went, and what therefore limits the run. */
char *verdict_describe_time(const Model *model);

char *verdict_describe_placement(const Verdict *verdict);

/* NULL unless there is remote cost to win. */
char *verdict_describe_gain(const Verdict *verdict);
