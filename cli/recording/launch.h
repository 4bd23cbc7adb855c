/* Runs a command as if we were not there: same descriptors, limits, signals and exit status. */
#pragma once

#include <sys/signalfd.h>
#include <sys/types.h>

#include "cli/recording/own_process.h"

typedef struct Launch Launch;

/* Forks a child that waits. Call it while there is only one thread. */
Launch *launch_new(char **command, char **environment, const Inheritance *inheritance,
                   GError **error);

pid_t launch_pid(const Launch *launch);

/* Lets the child call exec. Where that fails, `*status` is a shell's 126 or 127. */
bool launch_release(Launch *launch, int *status, GError **error);

/* Passes on a signal that we got, unless it went to the whole process group or the whole job. */
void launch_forward(Launch *launch, const struct signalfd_siginfo *signal);

/* Never blocks. Sets `*wait_status` once the command has ended. */
bool launch_has_ended(Launch *launch, int *wait_status);

/* Whether the command was stopped by a signal, as of the last launch_has_ended(). */
bool launch_is_stopped(const Launch *launch);

/* A child that was never released ends without running the command. */
void launch_free(Launch *launch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launch, launch_free)
