/* Reports what a process's cpuset allows, and how much memory the process has locked. */
#pragma once

#include <sys/types.h>

#include "proto/sequencer.h"

/* Adds a Confinement to `out` unless it is the same as `*last`, which it keeps up to date. That
 * starts as NULL, and is for g_free(). */
void confinement_read(char **last, pid_t pid, int pidfd, uint64_t time_ns, Sequencer *out);
