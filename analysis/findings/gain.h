/* The most that a fix could win. It is a model and no measurement, and must be shown as one:
 * docs/gain.md states it. */
#pragma once

#include "analysis/findings/traffic.h"

/* What a cost is paid for, which decides how much of it a fix can win. */
typedef enum {
    STAKE_REMOTE,      /* accesses to other nodes' memory */
    STAKE_CONTENTION,  /* accesses to cache lines that change hands */
    STAKE_DRAM,        /* local accesses that HBM could serve */
    STAKE_PAGE_WALKS,  /* local accesses that miss the TLB */
    STAKE_PAGE_FAULTS, /* the kernel's time in page faults, in ns; no part of Model.total */
    STAKE_CPU_WAITS,   /* the run time, in ns, that threads lose while they wait for a CPU */
} Stake;

/* Both are NAN where the profile does not tell where the time went, or where the pages lived. In a
 * prediction they are of the longer run on the predicted machine. */
typedef struct {
    double share; /* of the run time, from 0 to 1 */
    double seconds;
    bool is_predicted;
} Gain;

/* For a fix that removes the cause of `cost`. With STAKE_REMOTE and all of the model's remote cost,
 * it is the gain of a perfect placement. */
Gain gain_bound(const Model *model, Stake stake, double cost);

/* For a placement with that TrafficFigures.slowdown; 0 where it is no better than the model's. */
Gain gain_bound_of_placement(const Model *model, double slowdown);

/* Such as "35% of the run time (1.2 s)", for g_free(). The gain must be known. */
char *gain_describe(Gain gain);

/* Such as "the firmware's distances", for after "a model that uses". */
const char *gain_source_in_words(const Model *model);
