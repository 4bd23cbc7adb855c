/* Tells a change between two sets of counters from sampling noise. */
#pragma once

#include "analysis/tally/counters.h"

typedef enum { VERDICT_TOO_FEW_SAMPLES, VERDICT_UNCHANGED, VERDICT_BETTER, VERDICT_WORSE } Verdict;

/* Among `comparisons` of them, noise is called a change in at most one diff of twenty. */
Verdict change_of_remote_share(const Counters *before, const Counters *after, double comparisons);
Verdict change_of_cost(const Counters *before, const Counters *after, double comparisons);

const char *verdict_name(Verdict verdict);
