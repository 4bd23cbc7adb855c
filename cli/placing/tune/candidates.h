/* The variants of a command that `tune` compares, and what it has learnt of each. */
#pragma once

#include "cli/placing/planned_run.h"
#include "cli/placing/tune/speedup.h"

typedef enum { TUNED_NO_CHANGE, TUNED_FASTER, TUNED_SLOWER, TUNED_FAILED } TunedVerdict;

typedef struct {
    char *name;
    bool is_whole_plan; /* what `numaprof plan` would write */
    PlacementPlan *plan;
    PlannedRun *run; /* NULL until it first runs */
    GArray *seconds; /* of double, one for each round; NAN where it did not run */
    char *failure;   /* why it has failed, or NULL */
    Speedup speedup;
    TunedVerdict verdict;
} Candidate;

/* The baseline comes first. Then come the parts of the findings' plan, which may be NULL, the whole
 * of it, and the settings that are always worth a try. No two have the same entries. */
GPtrArray *candidates_new(const PlacementPlan *plan);

/* Fills in the speed-ups and verdicts. Returns the fastest that is surely faster, or NULL. */
const Candidate *candidates_judge(GPtrArray *candidates);

/* The geometric mean of its times, or NAN. */
double candidate_seconds(const Candidate *candidate);
size_t candidate_runs(const Candidate *candidate);

const char *tuned_verdict_name(TunedVerdict verdict);
