/* Runs a command's candidates in turns, and compares what each run ends with. */
#pragma once

#include "cli/placing/tune/candidates.h"
#include "cli/placing/tune/trial.h"

/* Start from the first four fields. */
typedef struct {
    char **command;
    const char *check;    /* a shell command, or NULL */
    uint64_t deadline_ns; /* UINT64_MAX for none */
    TrialRunner *runner;

    GPtrArray *candidates;
    TrialEnd stop; /* anything but TRIAL_ENDED once no more may run */

    /* From the baseline's first run. */
    int wait_status;
    char *check_digest;
    double first_seconds;
} Tuning;

/* Records one run, and makes the candidates from its findings. Where that cannot be done they are
 * only the usual settings, and `*warning` says why. */
bool tuning_profile(Tuning *tuning, char **warning, GError **error);

/* Begins a round, and returns the candidates that have not failed, in a random order. In the first
 * round the baseline leads. */
GPtrArray *tuning_begin_round(Tuning *tuning);

/* One run in the present round. A candidate that ends differently has failed. It is an error if the
 * baseline does, because nothing can be compared then. */
bool tuning_run(Tuning *tuning, Candidate *candidate, GError **error);

void tuning_clear(Tuning *tuning);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tuning, tuning_clear)
