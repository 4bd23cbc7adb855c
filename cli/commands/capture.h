/* What record and attach share: a recording that goes to a file, with word of it to the user. */
#pragma once

#include "cli/output/status_line.h"
#include "cli/recording/options.h"
#include "cli/recording/profile_output.h"
#include "cli/recording/recording.h"

typedef struct {
    SamplingOptions sampling;
    char *file_pattern;
    char *max_size;
    char *duration;
    gboolean quiet;
    Recording *recording;
    Np__Run *run; /* the caller sets it before the start */
    ProfileOutput *output;
    StatusLine status;
    uint64_t max_bytes;
    uint64_t delay_ns;    /* the caller sets it, if at all */
    uint64_t duration_ns; /* after the delay; 0 for no limit */
} Capture;

void capture_add_options(Capture *capture, GOptionContext *context);

/* Checks the options, and fills in those of the request. */
bool capture_apply_options(Capture *capture, Np__Start *start, GError **error);

bool capture_duration_is_over(const Capture *capture);

/* Opens the file, connects, and starts. An older file of that name is still untouched. */
bool capture_start(Capture *capture, const Np__Start *start, int fd, GError **error);

/* One recording_step(), with the status line. */
bool capture_step(Capture *capture, struct pollfd *wakers, size_t waker_count, GError **error);

/* Stores what is left. Given the `failure` that ended the recording, it saves what it can, and
 * adds to that error what became of the profile. */
bool capture_drain(Capture *capture, GError **failure);

/* Completes a drained profile, and says so. Fills in the time of `end`, and a missing reason. */
bool capture_close(Capture *capture, Np__End *end, GError **error);

void capture_clear(Capture *capture);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Capture, capture_clear)
