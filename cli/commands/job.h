/* A command that runs in our place: it gets our signals, and we end as it did. */
#pragma once

#include <poll.h>

#include "cli/commands/inherited_fds.h"
#include "cli/output/status_line.h"
#include "cli/recording/launch.h"

typedef struct {
    StatusLine *status; /* hidden when we are stopped; may be NULL */
    /* If set, job_release() leaves these to the command alone. The job owns the list. */
    InheritedFds *inherited;
    Launch *launch;
    struct pollfd signals;
    int stop_signal; /* such as Ctrl-Z, from its coming until the command has stopped */
    bool ended;
    int wait_status;
} Job;

/* Forks the command's process, which waits for job_release(). */
bool job_prepare(Job *job, char **command, char **environment, const Inheritance *inheritance,
                 GError **error);

/* Where the command cannot be run, it says so and sets a shell's exit status. */
bool job_release(Job *job, int *status);

/* Passes on the signals that have come, and notices the command's end. It waits only while the
 * command is stopped. With `inherited`, call it a few times a second even if no signal has come. */
void job_take_signals(Job *job);
void job_wait(Job *job);

/* Returns the ended command's exit status, or dies of the signal that killed it. */
int job_end_likewise(Job *job);

void job_clear(Job *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)
