/* Runs commands one at a time with their output in files, and times them. */
#pragma once

#include <stdint.h>

#include "cli/recording/own_process.h"

typedef struct TrialRunner TrialRunner;

typedef enum { TRIAL_ENDED, TRIAL_TIMED_OUT, TRIAL_INTERRUPTED } TrialEnd;

typedef struct {
    TrialEnd end;
    int wait_status; /* for TRIAL_ENDED */
    double seconds;
} Trial;

/* From here on SIGINT and its like interrupt a trial, and do not end us. */
TrialRunner *trial_runner_new(GError **error);

/* A path in the runner's temporary folder. It lasts, as the file does, until the runner ends. */
const char *trial_runner_profile_path(const TrialRunner *runner);

/* The command reads our standard input from the same place each time if that is a file, and
 * nothing otherwise. At the deadline or an interrupt its whole process group is ended. */
bool trial_run(TrialRunner *runner, char **command, char **environment, uint64_t deadline_ns,
               Trial *trial, GError **error);

/* Runs a shell command that reads the last trial's standard output. `*digest` is a checksum of
 * what it prints, for g_free(). */
bool trial_check(TrialRunner *runner, const char *script, uint64_t deadline_ns, Trial *trial,
                 char **digest, GError **error);

/* The end of what the last trial or check wrote to its standard error, for g_free(). Each line
 * begins with a newline and is indented. */
char *trial_last_errors(const TrialRunner *runner);

/* Such as "status 3" or "signal 11 (Segmentation fault)", for g_free(). */
char *trial_describe_status(int wait_status);

void trial_runner_free(TrialRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrialRunner, trial_runner_free)
